package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// Source names a source of events, in at most MaxSourceName bytes. It is the scope of the
// source's methods, and says who decodes its Pages.
type Source string

// MaxSourceName is the room that a frame has for a Source.
const MaxSourceName = 13

// Pages is a run of data from one of a source's buffers, in a form that its two halves agree on.
type Pages struct {
	Source Source
	// Audience and Stream say which buffer, such as that of which CPU.
	Audience Audience
	Stream   uint16
	// Lost counts the records that were lost just before.
	Lost uint64
	Data []byte
}

// MaxPages is the most data that a Pages frame holds.
const MaxPages = 128 << 10

const pagesHeaderSize = 11 + MaxSourceName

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
	head := make([]byte, pagesHeaderSize)
	head[0] = byte(p.Audience)
	binary.LittleEndian.PutUint16(head[1:], p.Stream)
	binary.LittleEndian.PutUint64(head[3:], p.Lost)
	copy(head[11:], p.Source)
	return w.write(KindPages, head, p.Data)
}

// ParsePages reads the body of a Pages frame, without copying it.
func ParsePages(body []byte) (Pages, error) {
	if len(body) < pagesHeaderSize {
		return Pages{}, errors.New("a frame of pages is cut short")
	}
	return Pages{
		Source:   Source(bytes.TrimRight(body[11:pagesHeaderSize], "\x00")),
		Audience: Audience(body[0]),
		Stream:   binary.LittleEndian.Uint16(body[1:]),
		Lost:     binary.LittleEndian.Uint64(body[3:]),
		Data:     body[pagesHeaderSize:],
	}, nil
}
