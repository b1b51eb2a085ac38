// Package client starts a keeper, through sudo if need be, and talks to it.
package client

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"probesh/internal/keeper/wire"
)

// Sink takes the data that the keeper sends, on a goroutine of the client's.
type Sink interface {
	// Pages must call release once it no longer needs the data.
	Pages(pages wire.Pages, release func())
	Sideband(data []byte)
	Watermark(time int64)
}

// ErrGone is wrapped by the error of every call to a keeper that has ended.
var ErrGone = errors.New("the keeper, which holds the probes, has ended")

// Client is a running keeper.
type Client struct {
	child   *child
	out     *wire.Writer
	calls   sync.Mutex // one request at a time
	replies chan []byte
	buffers sync.Pool

	gone  chan struct{}
	cause error // why, once gone is closed
}

type frame struct {
	kind wire.Kind
	body []byte
}

// backlog is how many frames may wait for the sink: 64 MiB, which rides out a
// pause such as loading a file's symbols for a stack.
const backlog = 512

func connect(child *child, sink Sink) *Client {
	c := &Client{child: child, out: wire.NewWriter(child.stdin), replies: make(chan []byte, 1), gone: make(chan struct{})}
	c.buffers.New = func() any { return wire.NewPagesBody() }
	frames := make(chan frame, backlog)
	var readErr error
	go func() {
		readErr = c.receive(frames)
		close(frames)
	}()
	go func() {
		var fault error
		for f := range frames {
			if err := c.deliver(f, sink); err != nil && fault == nil {
				fault = err
				_ = child.stdin.Close() // which ends the keeper
			}
		}
		c.cause = errors.Join(fault, readErr, child.wait())
		close(c.gone)
	}()
	return c
}

func (c *Client) receive(frames chan<- frame) error {
	for {
		kind, body, err := wire.Read(c.child.stdout, c.buffer)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		frames <- frame{kind, body}
	}
}

func (c *Client) buffer(kind wire.Kind, size int) []byte {
	if kind != wire.KindPages || size > len(wire.PagesBody{}) {
		return make([]byte, size)
	}
	return c.buffers.Get().(*wire.PagesBody)[:size]
}

func (c *Client) deliver(f frame, sink Sink) error {
	switch {
	case f.kind == wire.KindReply:
		select {
		case c.replies <- f.body:
		default:
			return errors.New("it sent a reply to no request")
		}
	case f.kind == wire.KindPages:
		pages, err := wire.ParsePages(f.body)
		if err != nil {
			return err
		}
		sink.Pages(pages, func() { c.buffers.Put((*wire.PagesBody)(f.body[:len(wire.PagesBody{})])) })
	case f.kind == wire.KindSideband:
		sink.Sideband(f.body)
	case f.kind == wire.KindWatermark && len(f.body) == 8:
		sink.Watermark(int64(binary.LittleEndian.Uint64(f.body)))
	case f.kind == wire.KindFault:
		return errors.New(string(f.body))
	default:
		return fmt.Errorf("it sent a frame of kind %d", f.kind)
	}
	return nil
}

// Call sends a request and waits for its reply. By then the sink has taken all
// data that the keeper sent before it. A refusal is a *wire.Error.
func (c *Client) Call(request wire.Request) (wire.Reply, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return wire.Reply{}, err
	}
	c.calls.Lock()
	defer c.calls.Unlock()
	_ = c.out.Write(wire.KindRequest, body) // if the keeper has ended, await says why
	return c.await()
}

func (c *Client) await() (reply wire.Reply, err error) {
	select {
	case body := <-c.replies:
		if err := json.Unmarshal(body, &reply); err != nil {
			return reply, fmt.Errorf("cannot read the keeper's reply: %w", err)
		}
		if reply.Error != nil {
			return reply, reply.Error
		}
		return reply, nil
	case <-c.gone:
		return reply, c.Err()
	}
}

// Gone is closed once the keeper has ended and all of its data is delivered.
func (c *Client) Gone() <-chan struct{} { return c.gone }

// Err is nil while the keeper lives, and then says how it ended.
func (c *Client) Err() error {
	select {
	case <-c.gone:
	default:
		return nil
	}
	if c.cause == nil {
		return ErrGone
	}
	return fmt.Errorf("%w (%s)", ErrGone, strings.ReplaceAll(c.cause.Error(), "\n", "; "))
}

// Close ends the keeper, and returns once it has removed what it made.
func (c *Client) Close() error {
	_ = c.child.stdin.Close()
	<-c.gone
	if c.cause != nil {
		return c.Err()
	}
	return nil
}
