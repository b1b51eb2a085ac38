// Package console is probesh's one way to the terminal: results go to standard
// output, and warnings, progress and errors to standard error, in the order in
// which they were written.
package console

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/term"
)

// outputBuffer is the size of a Linux pipe, so that a flush is one write.
const outputBuffer = 64 << 10

// Console holds the two output streams. It is safe for concurrent use.
type Console struct {
	// Out and Err are standard output and standard error. Out is buffered
	// unless it is a terminal, and is flushed before each write to Err.
	Out, Err *Stream

	verbose atomic.Bool
	merged  bool

	// Out has a lock of its own, so that a reader who has stopped reading
	// it cannot hold up the warnings of a clean-up.
	outMu     sync.Mutex
	buffer    *bufio.Writer
	stdout    impatientWriter
	onFailure func(error)

	errMu         sync.Mutex
	stderr        io.Writer
	progressShown bool
	notes         notebook
}

// New returns a console that writes to the given streams.
func New(stdout, stderr io.Writer) *Console {
	c := &Console{stdout: impatientWriter{to: stdout}, stderr: stderr, merged: sameFile(stdout, stderr)}
	c.buffer = bufio.NewWriterSize(&c.stdout, outputBuffer)
	c.Out = newStream(stdout, c.writeOut)
	c.Err = newStream(stderr, c.writeErr)
	return c
}

func sameFile(a, b io.Writer) bool {
	describe := func(w io.Writer) os.FileInfo {
		file, _ := w.(*os.File)
		info, _ := file.Stat() // what is no file is the same as nothing
		return info
	}
	return os.SameFile(describe(a), describe(b))
}

// Merged reports whether both streams lead to the same place.
func (c *Console) Merged() bool { return c.merged }

// OnOutputFailure has f called when standard output cannot be written, as
// when its pipe is closed or its disk is full. It must be set before any
// output, and f must not write to the console.
func (c *Console) OnOutputFailure(f func(error)) { c.onFailure = f }

// HurryAfter has standard output fail, and not block, if nobody reads it once hurry is closed.
// It must be called before any output.
func (c *Console) HurryAfter(hurry <-chan struct{}) { c.stdout.hurry = hurry }

// Flush writes out buffered results. Call it before waiting, and before
// starting a program that shares the streams. A failure goes to the
// OnOutputFailure handler.
func (c *Console) Flush() {
	c.outMu.Lock()
	defer c.outMu.Unlock()
	c.report(c.buffer.Flush())
}

// Notef writes a remark that is not a result to standard error.
func (c *Console) Notef(format string, args ...any) {
	c.Err.Printf("%s\n", c.Err.Message("", fmt.Sprintf(format, args...)))
}

// SetVerbose turns on Verbosef. A script's own --verbose flag does so after
// the session has been made, which is why the setting lives here.
func (c *Console) SetVerbose(on bool) { c.verbose.Store(on) }

// Verbose reports whether --verbose was given.
func (c *Console) Verbose() bool { return c.verbose.Load() }

// Verbosef writes a remark only under --verbose.
func (c *Console) Verbosef(format string, args ...any) {
	if c.Verbose() {
		c.Err.Printf("%s\n", c.Err.Paint(Faint, EscapeLines(fmt.Sprintf(format, args...))))
	}
}

// Progressf replaces the progress line, which any other output erases. It
// does nothing unless standard error is a terminal that can erase a line.
func (c *Console) Progressf(format string, args ...any) {
	if !c.Err.IsTerminal() || dumbTerminal() {
		return
	}
	// A line that wrapped could not be erased.
	line := Truncate(Escape(fmt.Sprintf(format, args...)), c.Err.Width()-1)
	c.errMu.Lock()
	defer c.errMu.Unlock()
	c.progressShown = true
	_, _ = io.WriteString(c.stderr, "\r"+c.Err.Paint(Faint, line)+eraseRight)
}

// EndProgress erases the progress line, if there is one.
func (c *Console) EndProgress() {
	c.errMu.Lock()
	defer c.errMu.Unlock()
	c.eraseProgress()
}

const eraseRight = "\x1b[K"

func (c *Console) eraseProgress() {
	if c.progressShown {
		c.progressShown = false
		_, _ = io.WriteString(c.stderr, "\r"+eraseRight)
	}
}

func (c *Console) writeOut(p []byte) (int, error) {
	c.outMu.Lock()
	defer c.outMu.Unlock()
	if c.Out.IsTerminal() {
		c.EndProgress()
	}
	n, err := c.buffer.Write(p)
	if err == nil && c.Out.IsTerminal() {
		err = c.buffer.Flush()
	}
	c.report(err)
	return n, err
}

func (c *Console) writeErr(p []byte) (int, error) {
	// Output that is being written at this moment has no order to keep.
	if c.outMu.TryLock() {
		c.report(c.buffer.Flush())
		c.outMu.Unlock()
	}
	c.errMu.Lock()
	defer c.errMu.Unlock()
	c.eraseProgress()
	return c.stderr.Write(p)
}

func (c *Console) report(err error) {
	if err != nil && c.onFailure != nil {
		c.onFailure(err)
	}
}

// Stream is one of a console's two outputs.
type Stream struct {
	Palette
	write    func([]byte) (int, error)
	terminal *os.File // nil unless the stream is a terminal
}

func newStream(w io.Writer, write func([]byte) (int, error)) *Stream {
	s := &Stream{write: write}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		s.terminal = f
		s.Palette = Palette{Enabled: os.Getenv("NO_COLOR") == "" && !dumbTerminal()}
	}
	return s
}

func dumbTerminal() bool { return os.Getenv("TERM") == "dumb" }

func (s *Stream) Write(p []byte) (int, error) { return s.write(p) }

// Printf formats to the stream. A failure of standard output goes to the
// console's OnOutputFailure handler; one of standard error has nowhere to go.
func (s *Stream) Printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

// IsTerminal reports whether a person is likely to be reading the stream.
func (s *Stream) IsTerminal() bool { return s.terminal != nil }

// DefaultWidth is the width of a stream that does not know its own.
const DefaultWidth = 80

// Width returns the stream's present width in columns.
func (s *Stream) Width() int {
	if s.terminal != nil {
		if width, _, err := term.GetSize(int(s.terminal.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return DefaultWidth
}
