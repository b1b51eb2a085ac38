package tracefile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"probesh/internal/trace"
	"probesh/internal/trace/tracetext"
	"probesh/internal/ui/render"
)

// Open reads a recording: a saved trace or text, either of which may be gzipped.
// It goes by the contents, not the name, and reads only forwards, so path may be
// a pipe. One that would take more than memoryLimit bytes is refused.
func Open(ctx context.Context, path string, memoryLimit int64) (*trace.Trace, tracetext.Unread, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, tracetext.Unread{}, explain(path, err)
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // which ends a read that waits on a pipe
	t, unread, err := readAny(file, memoryLimit)
	if errors.Is(err, tracetext.ErrTooLarge) {
		return nil, unread, fmt.Errorf("%s: %w of %s; raise that with configure(memory_mb=...), or --memory-mb",
			path, err, render.Bytes(memoryLimit))
	}
	if err != nil {
		return nil, unread, explain(path, err)
	}
	return t, unread, nil
}

func explain(path string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w; name a saved trace, ftrace text or perf script text", path, failed.Err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func readAny(r io.Reader, memoryLimit int64) (*trace.Trace, tracetext.Unread, error) {
	in := bufio.NewReader(r)
	if bytes.HasPrefix(peek(in), []byte("\x1f\x8b")) {
		inflated, err := gzip.NewReader(in)
		if err != nil {
			return nil, tracetext.Unread{}, gzipError(err)
		}
		in = bufio.NewReader(gzipReader{inflated})
	}
	start := peek(in)
	if isSaved(start) {
		file, err := io.ReadAll(io.LimitReader(in, memoryLimit))
		if err == nil && int64(len(file)) == memoryLimit {
			err = tracetext.ErrTooLarge
		}
		if err != nil {
			return nil, tracetext.Unread{}, err
		}
		t, err := read(file, memoryLimit)
		return t, tracetext.Unread{}, err
	}
	if err := refuseForeign(start); err != nil {
		return nil, tracetext.Unread{}, err
	}
	return tracetext.Read(in, memoryLimit)
}

// peek returns enough of a file's start to recognise it. An error comes again
// on the next read.
func peek(in *bufio.Reader) []byte {
	start, _ := in.Peek(32)
	return start
}

// refuseForeign names the binary files that people mistake for recordings.
func refuseForeign(start []byte) error {
	for _, foreign := range []struct{ magic, problem string }{
		{"PERFILE2", "this is perf's binary data; make text of it with `perf script -i FILE > trace.txt`"},
		{"\x17\x08Dtracing", "this is trace-cmd's binary data; make text of it with `trace-cmd report FILE > trace.txt`"},
		{"\x7fELF", "this is a program or a library, not a recording; make one with --save or Trace.save()"},
		{"\x28\xb5\x2f\xfd", "this file is compressed with zstd; unpack it first"},
		{"\xfd7zXZ", "this file is compressed with xz; unpack it first"},
		{"PK\x03\x04", "this is a zip archive; unpack it first"},
	} {
		if bytes.HasPrefix(start, []byte(foreign.magic)) {
			return errors.New(foreign.problem)
		}
	}
	// A saved trace's version has zeros, which no text has but UTF-16.
	if len(start) >= headerSize && bytes.Contains(start[len(magic):headerSize], []byte{0, 0, 0}) {
		return errors.New("this is neither text nor a saved trace, unless its start is damaged; " +
			"copy it again, or record it anew")
	}
	return nil
}

// gzipReader says whose errors these are.
type gzipReader struct{ *gzip.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	return fmt.Errorf("the gzip file is cut short or damaged (%w); copy it again", err)
}
