// Package client is the shell's end of the connection to a keeper.
//
// One goroutine reads frames, and never waits for the Sink. Another gives the
// data to the Sink. So a reply arrives even while the Sink is busy, and the Sink
// may itself make a request, other than a Flush.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"probesh/internal/keeper/wire"
)

// Conn is the standard input and output of a running keeper.
type Conn interface {
	io.Reader
	// Close ends the keeper's input, on which it cleans up and exits.
	io.WriteCloser
	// Wait returns once the keeper has exited, with its last words if it failed.
	Wait() error
}

// Sink takes the data that the keeper sends, on a goroutine of the client's.
type Sink interface {
	// Pages must call release once it no longer needs the data.
	Pages(pages wire.Pages, release func())
	Sideband(data []byte)
	Watermark(time int64)
}

// ErrGone is wrapped by the error of every call to a keeper that has ended.
var ErrGone = errors.New("the keeper, which holds the probes, has ended")

// Client talks to one keeper. It is safe for concurrent use.
type Client struct {
	Greeting wire.Greeting

	conn    Conn
	out     *wire.Writer
	buffers sync.Pool

	mu      sync.Mutex
	lastID  wire.RequestID
	waiting map[wire.RequestID]waiter
	now     int64

	// ended is closed once the keeper has exited, and cause then says why, if it
	// failed. delivered is closed later, once the Sink has taken all of its data.
	ended, delivered chan struct{}
	cause            error
}

// waiter is a request that has no reply yet.
type waiter struct {
	reply chan wire.Reply
	// afterData holds the reply back until the Sink has all that came before it.
	afterData bool
}

// Connect reads a keeper's greeting. After an error, the keeper has ended.
func Connect(conn Conn, sink Sink) (*Client, error) {
	c := &Client{
		conn: conn, out: wire.NewWriter(conn), waiting: map[wire.RequestID]waiter{},
		ended: make(chan struct{}), delivered: make(chan struct{}),
	}
	c.buffers.New = func() any { return wire.NewPagesBody() }
	if err := c.readGreeting(); err != nil {
		_ = conn.Close()
		return nil, errors.Join(conn.Wait(), err)
	}
	c.now = c.Greeting.Time
	queue := make(chan delivery, wire.Window+spareDeliveries)
	go c.receive(queue)
	go c.deliver(queue, sink)
	return c, nil
}

func (c *Client) readGreeting() error {
	kind, body, err := wire.Read(c.conn, c.buffer)
	if err != nil {
		return fmt.Errorf("the keeper sent no greeting: %w", err)
	}
	if kind != wire.KindGreeting || json.Unmarshal(body, &c.Greeting) != nil {
		return errors.New("the keeper is another version of probesh; if probesh was just upgraded, start it again")
	}
	return c.Greeting.Check()
}

// Call implements wire.Caller. After a Flush, the Sink has taken all data that the keeper
// sent before it. If ctx ends first, the keeper may still carry the request out.
func (c *Client) Call(ctx context.Context, request wire.Request) (wire.Reply, error) {
	return c.Await(ctx, c.Send(request))
}

// Send is the first half of Call, with which several requests can share a round trip.
func (c *Client) Send(request wire.Request) <-chan wire.Reply {
	w := waiter{reply: make(chan wire.Reply, 1), afterData: request.Method == string(wire.Flush)}
	c.mu.Lock()
	c.lastID++
	request.ID = c.lastID
	c.waiting[request.ID] = w
	c.mu.Unlock()

	_ = c.out.WriteRequest(request) // if the keeper has ended, Await says why
	return w.reply
}

// Await is the second half of Call.
func (c *Client) Await(ctx context.Context, reply <-chan wire.Reply) (wire.Reply, error) {
	select {
	case r := <-reply:
		return r, nil
	case <-ctx.Done():
		return wire.Reply{}, context.Cause(ctx)
	case <-c.ended:
	}
	select {
	case r := <-reply: // it came just before the end
		return r, nil
	default:
		return wire.Reply{}, c.Err()
	}
}

// Now is the traced machine's clock, as of the latest reply.
func (c *Client) Now() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Gone is closed once the keeper has ended.
func (c *Client) Gone() <-chan struct{} { return c.ended }

// Err is nil while the keeper lives, and then says how it ended.
func (c *Client) Err() error {
	select {
	case <-c.ended:
	default:
		return nil
	}
	if c.cause == nil {
		return ErrGone
	}
	return fmt.Errorf("%w (%s)", ErrGone, strings.ReplaceAll(c.cause.Error(), "\n", "; "))
}

// Close ends the keeper. It returns once that has removed what it made, and the
// Sink has taken the last of its data.
func (c *Client) Close() error {
	c.hangUp()
	<-c.delivered
	if c.cause != nil {
		return c.Err()
	}
	return nil
}

func (c *Client) hangUp() {
	_ = c.out.Write(wire.KindFarewell, nil) // a keeper that has ended needs none
	_ = c.conn.Close()
}
