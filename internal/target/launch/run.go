package launch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Result is what a program left when it ended.
type Result struct {
	ExitCode int
	// Stdout and Stderr hold the streams that the Spec gave no path.
	Stdout, Stderr string
}

// cancelGrace is how long a cancelled Run lets its program handle SIGTERM.
const cancelGrace = time.Second

// Run runs a program to its end. If ctx ends first, the program is stopped and
// the error is the context's cause.
func Run(ctx context.Context, spec Spec) (Result, error) {
	stdout, err := newCapture()
	if err != nil {
		return Result{}, err
	}
	stderr, err := newCapture()
	if err != nil {
		stdout.finish()
		return Result{}, err
	}
	code, err := runTo(ctx, spec, stdout.writer, stderr.writer)
	return Result{code, stdout.finish(), stderr.finish()}, err
}

func runTo(ctx context.Context, spec Spec, stdout, stderr *os.File) (int, error) {
	p, err := start(spec, stdout, stderr)
	if err != nil {
		return 0, err
	}
	if err := p.Release(); err != nil {
		return 0, err
	}
	select {
	case <-p.done:
		return p.exitCode, nil
	case <-ctx.Done():
		return 0, errors.Join(context.Cause(ctx), p.Stop(cancelGrace))
	}
}

// A capture collects what is written to a pipe.
type capture struct {
	reader, writer *os.File
	text           bytes.Buffer
	paused         chan struct{}
}

func newCapture() (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{reader: reader, writer: writer, paused: make(chan struct{})}
	go func() {
		defer close(c.paused)
		_, _ = c.text.ReadFrom(reader)
	}()
	return c, nil
}

// finish returns all that has been written so far. It does not wait for the end
// of the pipe, which a daemon that the program started may hold for ever.
func (c *capture) finish() string {
	defer c.reader.Close()
	defer c.writer.Close()
	_ = c.reader.SetReadDeadline(time.Now())
	<-c.paused
	_ = c.reader.SetReadDeadline(time.Time{})
	if pending, err := unix.IoctlGetInt(int(c.writer.Fd()), unix.TIOCINQ); err == nil {
		_, _ = io.CopyN(&c.text, c.reader, int64(pending))
	}
	return c.text.String()
}
