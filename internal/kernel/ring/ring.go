// Package ring decodes the pages of the kernel's ftrace ring buffer, as read
// from trace_pipe_raw on a little-endian machine.
package ring

import (
	"encoding/binary"
	"errors"
)

// Layout locates the parts of a page. The kernel gives it in events/header_page.
type Layout struct {
	PageSize                             int
	TimeOffset, CommitOffset, DataOffset int
}

// Valid says whether the header fits in the page.
func (l Layout) Valid() bool {
	return l.TimeOffset >= 0 && l.CommitOffset >= 0 &&
		l.TimeOffset+8 <= l.DataOffset && l.CommitOffset+4 <= l.DataOffset && l.DataOffset < l.PageSize
}

const (
	flagLost   = 1 << 31 // in the commit word: records were lost before this page
	lengthMask = 1<<30 - 1

	typeBits     = 5
	deltaBits    = 27
	absoluteBits = 59

	typeLong     = 0 // the next word holds the length
	typePadding  = 29
	typeExtend   = 30
	typeAbsolute = 31
)

// Time is when a page's first record was written.
func (l Layout) Time(page []byte) int64 {
	return int64(binary.LittleEndian.Uint64(page[l.TimeOffset:]))
}

// FollowsLoss says whether records were overwritten just before this page.
func (l Layout) FollowsLoss(page []byte) bool {
	return binary.LittleEndian.Uint32(page[l.CommitOffset:])&flagLost != 0
}

// ErrDamaged says that a page does not hold whole records.
var ErrDamaged = errors.New("a page of the trace buffer is damaged")

// Cursor walks over the records of one page.
type Cursor struct {
	// Time and Record describe the record that Next found.
	Time   int64
	Record []byte

	rest []byte
	err  error
}

// Open starts before the first record of a page.
func (l Layout) Open(page []byte) Cursor {
	if len(page) < l.DataOffset {
		return Cursor{err: ErrDamaged}
	}
	length := int(binary.LittleEndian.Uint32(page[l.CommitOffset:]) & lengthMask)
	if length > len(page)-l.DataOffset {
		return Cursor{err: ErrDamaged}
	}
	return Cursor{Time: l.Time(page), rest: page[l.DataOffset:][:length]}
}

// Err says why Next stopped before the end of the page, if it did.
func (c *Cursor) Err() error { return c.err }

// Next moves to the next record, and says whether there is one.
func (c *Cursor) Next() bool {
	for len(c.rest) >= 4 {
		header := binary.LittleEndian.Uint32(c.rest)
		kind, delta := header&(1<<typeBits-1), int64(header>>typeBits)
		if kind != typeLong && kind < typePadding {
			return c.take(4, 4+4*int(kind), delta)
		}
		if kind == typePadding && delta == 0 { // the rest of the page is unused
			c.rest = nil
			return false
		}
		if len(c.rest) < 8 {
			break
		}
		word := int64(binary.LittleEndian.Uint32(c.rest[4:]))
		switch kind {
		case typeLong:
			return c.take(8, 4+int(word), delta)
		case typePadding:
			// A record that a filter discarded. It keeps its delta, from which
			// the writer counted the next one.
			if !c.take(4, 4+int(word), delta) {
				return false
			}
		case typeExtend:
			c.Time += word<<deltaBits + delta
			c.rest = c.rest[8:]
		case typeAbsolute:
			c.Time = withHighBits(word<<deltaBits|delta, c.Time)
			c.rest = c.rest[8:]
		}
	}
	if len(c.rest) > 0 {
		c.rest, c.err = nil, ErrDamaged
	}
	return false
}

func (c *Cursor) take(start, end int, delta int64) bool {
	if end < start || end > len(c.rest) {
		c.rest, c.err = nil, ErrDamaged
		return false
	}
	c.Time += delta
	c.Record, c.rest = c.rest[start:end], c.rest[end:]
	return true
}

// withHighBits completes an absolute time, which lacks its top five bits, from
// the time before it.
func withHighBits(low, before int64) int64 {
	high := before >> absoluteBits << absoluteBits
	if high != 0 && high|low < before {
		high += 1 << absoluteBits
	}
	return high | low
}
