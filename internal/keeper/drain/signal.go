package drain

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// Signal is an eventfd, by which one goroutine ends another's poll.
type Signal int

// NewSignal returns one that is not set.
func NewSignal() (Signal, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	return Signal(fd), err
}

// Set makes it readable.
func (s Signal) Set() { _, _ = unix.Write(int(s), binary.NativeEndian.AppendUint64(nil, 1)) }

// Clear undoes Set.
func (s Signal) Clear() { _, _ = unix.Read(int(s), make([]byte, 8)) }

// Close frees its descriptor.
func (s Signal) Close() { _ = unix.Close(int(s)) }
