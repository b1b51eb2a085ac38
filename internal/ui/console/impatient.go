package console

import (
	"bytes"
	"errors"
	"io"
	"time"
)

// patience is how long a write may block in a program that has been told to end.
const patience = 2 * time.Second

var errUnread = errors.New("nobody reads them")

// impatientWriter gives up a write that stays blocked after hurry is closed.
// It must not be used again after an error.
type impatientWriter struct {
	to    io.Writer
	hurry <-chan struct{}
}

func (w *impatientWriter) Write(p []byte) (int, error) {
	type result struct {
		n   int
		err error
	}
	done := make(chan result, 1)
	own := bytes.Clone(p) // the write may outlive this call
	go func() {
		n, err := w.to.Write(own)
		done <- result{n, err}
	}()
	select {
	case r := <-done:
		return r.n, r.err
	case <-w.hurry:
	}
	select {
	case r := <-done:
		return r.n, r.err
	case <-time.After(patience):
		return 0, errUnread
	}
}
