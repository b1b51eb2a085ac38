package link

import (
	"context"
	"errors"
	"io"
)

// Method is a kind of conversation, in which the workstation sends values of
// type Q and the device values of type A.
type Method[Q, A any] string

// Conversation is one end of an exchange of values. One goroutine may receive
// while others send.
type Conversation[Out, In any] struct{ stream *stream }

// envelope holds a value, or else says that no more will come.
type envelope[T any] struct {
	Value   T
	Last    bool
	Failure string
}

// Send sends a value.
func (c Conversation[Out, In]) Send(value Out) error {
	return c.stream.send(envelope[Out]{Value: value})
}

// Finish tells the other end that no more values will come, and why, if err is not nil.
func (c Conversation[Out, In]) Finish(err error) {
	last := envelope[Out]{Last: true}
	if err != nil {
		last.Failure = err.Error()
	}
	_ = c.stream.send(last) // if it has gone, it needs no telling
}

// Receive returns the next value. After the last it gives io.EOF, or an error
// with the text of the one that the other end finished with.
func (c Conversation[Out, In]) Receive() (In, error) {
	var next envelope[In]
	err := c.stream.receive(&next)
	switch {
	case err != nil || !next.Last:
		return next.Value, err
	case next.Failure != "":
		return next.Value, errors.New(next.Failure)
	}
	return next.Value, io.EOF
}

// Close abandons the conversation, and wakes whatever waits for it.
func (c Conversation[Out, In]) Close() { c.stream.close() }

// Begin starts a conversation, without waiting for the device. The caller must close it.
func (m Method[Q, A]) Begin(l *Link, first Q) (Conversation[Q, A], error) {
	raw, err := l.mux.OpenStream()
	if err != nil {
		return Conversation[Q, A]{}, l.lost()
	}
	c := Conversation[Q, A]{&stream{link: l, raw: raw}}
	err = c.stream.send(string(m))
	if err == nil {
		err = c.Send(first)
	}
	if err != nil {
		c.Close()
	}
	return c, err
}

// Ask sends one question, and gives each of the answers to take. If ctx ends
// first, so does the context of the device's handler.
func (m Method[Q, A]) Ask(ctx context.Context, l *Link, question Q, take func(A) error) error {
	c, err := m.Begin(l, question)
	if err != nil {
		return err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, c.Close)()
	for {
		answer, err := c.Receive()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		}
		if err := take(answer); err != nil {
			return err
		}
	}
}

// Call is Ask for a method that has one answer.
func (m Method[Q, A]) Call(ctx context.Context, l *Link, question Q) (A, error) {
	var only A
	answered := false
	err := m.Ask(ctx, l, question, func(answer A) error {
		if answered {
			return ErrGarbled
		}
		only, answered = answer, true
		return nil
	})
	return only, err
}

// Converse makes handle the device's side of the method's conversations.
func (m Method[Q, A]) Converse(h Handlers, handle func(Conversation[A, Q]) error) {
	h[string(m)] = func(s *stream) {
		c := Conversation[A, Q]{s}
		c.Finish(handle(c))
	}
}

// Stream makes handle the device's side of Ask.
func (m Method[Q, A]) Stream(h Handlers, handle func(ctx context.Context, question Q, send func(A) error) error) {
	m.Converse(h, func(c Conversation[A, Q]) error {
		question, err := c.Receive()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		go func() {
			// Nothing more is sent, so this returns when the workstation hangs up.
			_, _ = c.stream.raw.Read(make([]byte, 1))
			cancel()
			c.Close()
		}()
		return handle(ctx, question, c.Send)
	})
}

// Answer makes handle the device's side of Call.
func (m Method[Q, A]) Answer(h Handlers, handle func(context.Context, Q) (A, error)) {
	m.Stream(h, func(ctx context.Context, question Q, send func(A) error) error {
		answer, err := handle(ctx, question)
		if err != nil {
			return err
		}
		return send(answer)
	})
}

// LinkEnded is closed once the conversation's link has ended.
func (c Conversation[Out, In]) LinkEnded() <-chan struct{} { return c.stream.link.ended }
