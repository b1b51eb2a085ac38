package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// Method is a kind of request, which sends a Q and is answered with an A. Its name is
// "SCOPE/VERB". The scope is MachineScope, "session", or the name of a Source.
type Method[Q, A any] string

// MachineScope has the requests that the keeper answers as they come, and needs no session
// for. It answers all others in the order that they were sent.
const MachineScope = "machine"

// None is the question or the answer of a method that needs none.
type None struct{}

// RequestID ties a Reply to its Request.
type RequestID uint64

// Request is one use of a Method.
type Request struct {
	ID     RequestID
	Method string
	// Question is JSON, which follows the other fields on a line of its own.
	Question []byte `json:"-"`
}

// Scope says who answers the request.
func (r Request) Scope() string {
	scope, _, _ := strings.Cut(r.Method, "/")
	return scope
}

// Reply answers a Request.
type Reply struct {
	ID RequestID
	// Time is the traced machine's clock, which stamps all records, once the request was carried out.
	Time  int64
	Error *Error `json:",omitempty"`
	// Answer is JSON, which follows the other fields on a line of its own.
	Answer []byte `json:"-"`
}

// WriteRequest sends a request.
func (w *Writer) WriteRequest(r Request) error { return w.write(KindRequest, line(r), r.Question) }

// WriteReply sends a reply.
func (w *Writer) WriteReply(r Reply) error { return w.write(KindReply, line(r), r.Answer) }

func line(message any) []byte {
	text, _ := json.Marshal(message) // every message is plain data
	return append(text, '\n')
}

// ParseRequest reads the body of a frame of KindRequest.
func ParseRequest(body []byte) (r Request, err error) {
	body, r.Question, _ = bytes.Cut(body, []byte{'\n'})
	err = json.Unmarshal(body, &r)
	return r, err
}

// ParseReply reads the body of a frame of KindReply.
func ParseReply(body []byte) (r Reply, err error) {
	body, r.Answer, _ = bytes.Cut(body, []byte{'\n'})
	err = json.Unmarshal(body, &r)
	return r, err
}

// Caller is a way to a keeper. Its error is for a request that got no reply.
type Caller interface {
	Call(ctx context.Context, request Request) (Reply, error)
}

// Request makes a request, to be sent later.
func (m Method[Q, A]) Request(question Q) Request {
	return Request{Method: string(m), Question: line(question)}
}

// Call asks a question. A refusal is an *Error, and may come with part of an answer.
func (m Method[Q, A]) Call(ctx context.Context, keeper Caller, question Q) (answer A, err error) {
	reply, err := keeper.Call(ctx, m.Request(question))
	if err != nil {
		return answer, err
	}
	return m.Result(reply)
}

// Send is Call for a caller who needs no answer.
func (m Method[Q, A]) Send(ctx context.Context, keeper Caller, question Q) error {
	_, err := m.Call(ctx, keeper, question)
	return err
}

// Result reads the reply to one of the method's requests.
func (m Method[Q, A]) Result(reply Reply) (answer A, err error) {
	if len(reply.Answer) > 0 && json.Unmarshal(reply.Answer, &answer) != nil {
		return answer, fmt.Errorf("the keeper's answer to %s cannot be read", m)
	}
	return answer, reply.Err()
}

// Err is the keeper's refusal, or nil.
func (r Reply) Err() error {
	if r.Error == nil {
		return nil
	}
	return r.Error
}

// Handlers has the keeper's side of some methods, by name.
type Handlers map[string]func(question []byte) (answer []byte, err error)

// Answer makes handle the keeper's side of the method.
func (m Method[Q, A]) Answer(h Handlers, handle func(Q) (A, error)) {
	h[string(m)] = func(text []byte) ([]byte, error) {
		var question Q
		if err := json.Unmarshal(text, &question); err != nil {
			return nil, fmt.Errorf("the request %s cannot be read: %w", m, err)
		}
		answer, err := handle(question)
		return line(answer), err
	}
}

// Obey is Answer for a method that has no answer.
func Obey[Q any](h Handlers, m Method[Q, None], handle func(Q) error) {
	m.Answer(h, func(question Q) (None, error) { return None{}, handle(question) })
}

// Handle carries a request out.
func (h Handlers) Handle(request Request) (answer []byte, err error) {
	if handle := h[request.Method]; handle != nil {
		return handle(request.Question)
	}
	return nil, fmt.Errorf("the keeper does not know the request %q", request.Method)
}

// Cause classifies the errors that the shell explains in its own terms.
type Cause uint8

// The causes of an Error.
const (
	Other         Cause = iota
	BadDefinition       // the kernel refused the definition of site number Site
	BadFilter
	BadInstruction // the kernel cannot probe the instruction at one of the sites
)

// Error is a request's failure.
type Error struct {
	Cause   Cause
	Message string
	Event   EventID
	Site    int
	// Word is the part of a definition or filter that the kernel pointed at.
	Word string
}

func (e *Error) Error() string { return e.Message }
