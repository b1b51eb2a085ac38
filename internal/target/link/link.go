// Package link is the protocol between the workstation and its agent on a device.
//
// It all passes over one pair of byte streams, such as ssh's. These are shared
// among conversations, each with flow control of its own, so that a flood of
// events holds up no question. Only the workstation begins conversations.
//
// The device is not trusted: whatever it sends is bounded before it is stored.
package link

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/xtaci/smux"
)

// Silence is how long the other end may send nothing. Each end says something
// every few seconds, and notices a silent link within twice this time.
const Silence = 10 * time.Second

// The ways in which a link ends.
var (
	ErrClosed  = errors.New("the connection was closed")
	ErrSilent  = errors.New("nothing has arrived for " + Silence.String())
	ErrGarbled = errors.New("what arrived is not probesh's protocol")
)

// Link is one end of a connection. It is safe for concurrent use.
type Link struct {
	mux *smux.Session

	once  sync.Once
	ended chan struct{}
	cause error // may be read once ended is closed
}

func settings() *smux.Config {
	config := smux.DefaultConfig()
	config.Version = 2 // which has flow control for each stream
	config.KeepAliveInterval, config.KeepAliveTimeout = Silence/5, Silence
	config.MaxStreamBuffer, config.MaxReceiveBuffer = 512<<10, 8<<20
	return config
}

// ToDevice makes conn the workstation's end of a link.
func ToDevice(conn io.ReadWriteCloser) *Link {
	mux, _ := smux.Client(conn, settings()) // it only refuses bad settings
	l := &Link{mux: mux, ended: make(chan struct{})}
	go func() {
		_, err := mux.AcceptStream()
		l.end(causeOf(err))
	}()
	return l
}

// causeOf translates the error with which the multiplexer stopped.
func causeOf(err error) error {
	switch {
	case err == nil || errors.Is(err, smux.ErrInvalidProtocol):
		return ErrGarbled
	case errors.Is(err, io.ErrClosedPipe): // it closes itself only for this reason
		return ErrSilent
	}
	return ErrClosed
}

// end closes the link. The first cause is the one that is remembered.
func (l *Link) end(cause error) {
	l.once.Do(func() {
		l.cause = cause
		close(l.ended)
		_ = l.mux.Close()
	})
}

// Close ends the link and all of its conversations.
func (l *Link) Close() { l.end(ErrClosed) }

// lost returns the error for a stream that broke off. If the link is the reason,
// that becomes known a moment later at most.
func (l *Link) lost() error {
	select {
	case <-l.ended:
		return LostError{l.cause}
	case <-time.After(time.Second):
		return errHungUp
	}
}

// Handlers are what a device does, by the name of a Method.
type Handlers map[string]func(*stream)

// Serve makes conn the device's end of a link. It returns when the link has
// ended, with a function that waits for the handlers that are still at work.
func Serve(conn io.ReadWriteCloser, handlers Handlers) (wait func()) {
	mux, _ := smux.Server(conn, settings()) // it only refuses bad settings
	l := &Link{mux: mux, ended: make(chan struct{})}
	var working sync.WaitGroup
	for {
		raw, err := mux.AcceptStream()
		if err != nil {
			l.end(causeOf(err))
			return working.Wait
		}
		working.Go(func() { handlers.dispatch(&stream{link: l, raw: raw}) })
	}
}

func (h Handlers) dispatch(s *stream) {
	defer s.close()
	var name string
	if s.receive(&name) == nil && h[name] != nil {
		h[name](s)
	}
}

// LostError is the error of whatever was cut short by the end of the link.
type LostError struct{ Cause error }

func (e LostError) Error() string { return e.Cause.Error() }
func (e LostError) Unwrap() error { return e.Cause }
