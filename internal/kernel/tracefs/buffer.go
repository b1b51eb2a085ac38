package tracefs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Buffer is one CPU's binary ring buffer, open for consuming reads.
type Buffer struct {
	CPU   int
	fd    int
	stats string
}

// PageSize is the size of the pages that this instance's buffers yield.
func (in *Instance) PageSize() int {
	text, _ := read(in.path("buffer_subbuf_size_kb"))
	if kb, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && kb > 0 {
		return kb << 10
	}
	return os.Getpagesize()
}

// OpenBuffers opens the buffer of each CPU. The instance cannot be removed
// until they are closed.
func (in *Instance) OpenBuffers() ([]*Buffer, error) {
	entries, err := os.ReadDir(in.path("per_cpu"))
	if err != nil {
		return nil, err
	}
	var buffers []*Buffer
	for _, entry := range entries {
		cpu, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), "cpu"))
		if err != nil {
			continue
		}
		path := in.path("per_cpu", entry.Name(), "trace_pipe_raw")
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			for _, buffer := range buffers {
				buffer.Close()
			}
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		buffers = append(buffers, &Buffer{CPU: cpu, fd: fd, stats: in.path("per_cpu", entry.Name(), "stats")})
	}
	return buffers, nil
}

// FD is the descriptor to poll. It wakes when the buffer begins to fill up,
// not for every event.
func (b *Buffer) FD() int { return b.fd }

// ErrOffline says that a CPU has never been online, and so has no buffer yet.
var ErrOffline = errors.New("the CPU has no buffer")

// ReadPage takes the oldest page, full or not. It returns false if the buffer
// is empty for now.
func (b *Buffer) ReadPage(page []byte) (bool, error) {
	for {
		n, err := unix.Read(b.fd, page)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case errors.Is(err, unix.EAGAIN):
			return false, nil
		case errors.Is(err, unix.ENODEV):
			return false, ErrOffline
		case err != nil:
			return false, fmt.Errorf("cannot read the trace buffer of CPU %d: %w", b.CPU, err)
		}
		return n > 0, nil
	}
}

// Lost is the number of records that this buffer has lost since it was last
// cleared. A page says so too, but only if it has room for the number.
func (b *Buffer) Lost() (uint64, error) {
	text, err := read(b.stats)
	var lost uint64
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		if key == "overrun" || key == "commit overrun" || key == "dropped events" {
			n, _ := strconv.ParseUint(strings.TrimSpace(value), 10, 64)
			lost += n
		}
	}
	return lost, err
}

// Close releases the buffer.
func (b *Buffer) Close() { _ = unix.Close(b.fd) }
