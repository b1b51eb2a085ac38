package wire

import (
	"encoding/binary"
	"errors"
)

// Engine says whose buffer some data came from, and so how to decode it.
type Engine uint8

// The engines.
const (
	Ftrace Engine = iota
	BPF
	// Scheduler is no engine. Its data is for sideband.DecodeSwitches.
	Scheduler
)

// Pages is a run of consecutive ring-buffer pages of one CPU.
type Pages struct {
	Engine   Engine
	Audience Audience
	CPU      uint16
	// Lost counts the records lost just before those of these pages that say
	// that they follow a loss.
	Lost uint64
	Data []byte
}

// MaxPages is the most data that a Pages frame holds.
const MaxPages = 128 << 10

const pagesHeaderSize = 12

// PagesBody has room for the body of any Pages frame.
type PagesBody [pagesHeaderSize + MaxPages]byte

// NewPagesBody returns a body whose data will start on a page of memory. AMD's
// processors copy several times more slowly to a few bytes past one.
func NewPagesBody() *PagesBody {
	const memoryPage = 4096 // on which Go starts every large allocation
	return (*PagesBody)(make([]byte, memoryPage+MaxPages)[memoryPage-pagesHeaderSize:])
}

// WritePages sends a Pages frame. Its data is written apart from the headers,
// so that it keeps its alignment in a pipe.
func (w *Writer) WritePages(p Pages) error {
	head := append(make([]byte, 0, pagesHeaderSize), byte(p.Engine), byte(p.Audience))
	head = binary.LittleEndian.AppendUint16(head, p.CPU)
	head = binary.LittleEndian.AppendUint64(head, p.Lost)
	return w.write(KindPages, head, p.Data)
}

// ParsePages reads the body of a Pages frame, without copying it.
func ParsePages(body []byte) (Pages, error) {
	if len(body) < pagesHeaderSize {
		return Pages{}, errors.New("a frame of pages is cut short")
	}
	return Pages{
		Engine:   Engine(body[0]),
		Audience: Audience(body[1]),
		CPU:      binary.LittleEndian.Uint16(body[2:]),
		Lost:     binary.LittleEndian.Uint64(body[4:]),
		Data:     body[pagesHeaderSize:],
	}, nil
}
