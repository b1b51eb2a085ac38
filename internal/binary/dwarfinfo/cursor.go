package dwarfinfo

import (
	"bytes"
	"encoding/binary"

	"probesh/internal/base/leb128"
)

// cursor reads little-endian values from a section, up to a limit.
type cursor struct {
	section *section
	data    []byte // what is inflated of the section, cut at end
	pos     uint64
	end     uint64
}

func (c *cursor) done() bool { return c.pos >= c.end }

// need makes the next n bytes available.
func (c *cursor) need(n uint64) {
	if n > uint64(len(c.data))-c.pos {
		c.grow(n)
	}
}

func (c *cursor) grow(n uint64) {
	if c.pos > c.end || n > c.end-c.pos {
		c.section.damaged("the record at %#x is cut short", c.pos)
	}
	c.section.load(c.pos + n)
	c.data = c.section.loaded[:min(c.end, uint64(len(c.section.loaded)))]
}

func (c *cursor) skip(n uint64) {
	c.need(n)
	c.pos += n
}

func (c *cursor) bytes(n uint64) []byte {
	c.skip(n)
	return c.data[c.pos-n : c.pos]
}

// take returns a cursor over the next n bytes, and moves past them.
func (c *cursor) take(n uint64) cursor {
	c.skip(n)
	return cursor{section: c.section, data: c.data[:c.pos], pos: c.pos - n, end: c.pos}
}

func (c *cursor) u8() uint8 {
	c.need(1)
	c.pos++
	return c.data[c.pos-1]
}

// uint reads a number of up to 8 bytes.
func (c *cursor) uint(size uint8) uint64 {
	var word [8]byte
	copy(word[:], c.bytes(uint64(size)))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) int(size uint8) int64 {
	unused := 64 - 8*size
	return int64(c.uint(size)<<unused) >> unused
}

func (c *cursor) uleb() uint64 {
	for {
		if value, size := leb128.Unsigned(c.data[c.pos:]); size > 0 {
			c.pos += uint64(size)
			return value
		}
		c.needMore()
	}
}

func (c *cursor) sleb() int64 {
	for {
		if value, size := leb128.Signed(c.data[c.pos:]); size > 0 {
			c.pos += uint64(size)
			return value
		}
		c.needMore()
	}
}

// needMore makes more bytes available: twice as many, if there are, so that
// searching them again and again for a value's end takes linear time.
func (c *cursor) needMore() {
	have := uint64(len(c.data)) - c.pos
	c.need(max(have+1, min(2*have, c.end-c.pos)))
}

// length reads the length that begins a unit or table, and the size of the
// offsets in it.
func (c *cursor) length() (length uint64, offsetSize uint8) {
	if length = c.uint(4); length == 0xffffffff {
		return c.uint(8), 8
	}
	return length, 4
}

// cstring returns the bytes before the next NUL.
func (c *cursor) cstring() []byte {
	for searched := c.pos; ; {
		if i := bytes.IndexByte(c.data[searched:], 0); i >= 0 {
			text := c.data[c.pos : searched+uint64(i)]
			c.pos = searched + uint64(i) + 1
			return text
		}
		searched = uint64(len(c.data))
		c.need(searched - c.pos + 1)
	}
}
