// Package jit reads the files in which a runtime names the code that it generates: perf
// maps and jitdump files. They grow while they are read, and nothing in them is trusted.
package jit

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// Function is a stretch of generated code.
type Function struct {
	Start, Size uint64
	// Name is as the runtime wrote it. If it is empty, the code was moved here from MovedFrom.
	Name      string
	MovedFrom uint64
	// It came to be after one time and by another, on the monotonic clock.
	After, By int64
}

// Format is a kind of file.
type Format uint8

// The formats.
const (
	PerfMap Format = iota
	Dump
)

// Cursor says how far a file has been read. The zero Cursor is the start.
type Cursor struct {
	Inode           uint64
	Offset, Changed int64
	// Sum is a checksum of some of what was read.
	Sum uint32
	// Time is when the file was last read to its end.
	Time int64
}

// Batch is what one read finds.
type Batch struct {
	Functions []Function
	Next      Cursor
	// More says that the file goes on.
	More bool
	// RewrittenBy is the time by which the file had been begun again, or 0 if it has only grown.
	RewrittenBy int64
}

// The bounds on a Batch.
const (
	MaxFunctions = 1 << 14
	MaxName      = 1 << 10
	maxRead      = 16 << 20
)

// Read goes on reading a file from a cursor, at the time now. One that is missing has nothing new.
func Read(path string, format Format, from Cursor, now int64) (Batch, error) {
	nothing := Batch{Next: from}
	nothing.Next.Time = now
	// Anybody can put anything in /tmp: a link is not followed, and a FIFO not waited for.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nothing, nil
	} else if err != nil {
		return nothing, err
	}
	defer file.Close()
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &stat); err != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return nothing, err
	}
	state := Cursor{Inode: stat.Ino, Offset: stat.Size, Changed: stat.Mtim.Nano(), Time: now}
	age := max(0, time.Now().UnixNano()-state.Changed)
	return readFrom(file, format, from, state, max(now-age, from.Time+1)), nil
}

// readFrom reads a file whose end is described by state, and which was last written at a time.
func readFrom(file io.ReaderAt, format Format, from, state Cursor, written int64) Batch {
	r := reading{file: file, size: state.Offset, after: from.Time, by: written, now: state.Time}
	r.Next = state
	r.Next.Offset = from.Offset
	if from.Offset > 0 && isRewritten(file, from, state) {
		r.Next.Offset, r.RewrittenBy = 0, written
	}
	if format == Dump {
		r.readDump()
	} else {
		r.readPerfMap()
	}
	if r.More {
		r.Next.Time = from.Time
	}
	r.Next.Sum = sumOf(file, r.Next.Offset)
	return r.Batch
}

// reading is a Batch that is being made.
type reading struct {
	Batch
	file io.ReaderAt
	size int64
	// What is new in the file was written after one time and by another.
	after, by int64
	now       int64
}

// rest returns what is left of the file, or as much of it as one Batch may take.
func (r *reading) rest() io.Reader {
	return io.NewSectionReader(r.file, r.Next.Offset, max(0, min(r.size-r.Next.Offset, maxRead)))
}
