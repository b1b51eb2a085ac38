package cfi

import (
	"bytes"
	"encoding/binary"

	"probesh/internal/base/leb128"
)

// The encodings of a pointer: a format in the low bits, and a base above them.
const (
	absolute   = 0x00
	uleb128    = 0x01
	unsigned16 = 0x02
	unsigned32 = 0x03
	unsigned64 = 0x04
	sleb128    = 0x09
	signed16   = 0x0a
	signed32   = 0x0b
	signed64   = 0x0c
	formatMask = 0x0f

	pcRelative   = 0x10
	dataRelative = 0x30
)

// reader consumes little-endian data. Past the end it gives zeros and sets
// failed, so that a caller checks once, after many reads.
type reader struct {
	data   []byte
	addr   uint64 // of data[0]
	pos    uint64
	failed bool
}

func (r *reader) remaining() uint64 { return uint64(len(r.data)) - r.pos }

func (r *reader) more() bool { return !r.failed && r.remaining() > 0 }

func (r *reader) bytes(n uint64) []byte {
	if n > r.remaining() {
		r.failed = true
		return nil
	}
	r.pos += n
	return r.data[r.pos-n : r.pos]
}

func (r *reader) u8() byte {
	if b := r.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], r.bytes(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *reader) signed(size uint64) uint64 {
	unused := 64 - 8*size
	return uint64(int64(r.fixed(size)<<unused) >> unused)
}

func (r *reader) uleb() uint64 {
	value, size := leb128.Unsigned(r.data[r.pos:])
	r.passNumber(size)
	return value
}

func (r *reader) sleb() int64 {
	value, size := leb128.Signed(r.data[r.pos:])
	r.passNumber(size)
	return value
}

// passNumber moves past a LEB128 number. A size of 0 says that it was cut short.
func (r *reader) passNumber(size int) {
	r.pos += uint64(size)
	r.failed = r.failed || size == 0
}

func (r *reader) cString() []byte {
	text, _, _ := bytes.Cut(r.data[r.pos:], []byte{0})
	r.bytes(uint64(len(text)) + 1)
	return text
}

func (r *reader) pointer(encoding byte) uint64 {
	var base uint64
	switch encoding &^ formatMask {
	case absolute:
	case pcRelative:
		base = r.addr + r.pos
	default:
		r.failed = true
	}
	switch format := encoding & formatMask; format {
	case absolute, unsigned64, signed64:
		return base + r.fixed(8)
	case unsigned16, unsigned32:
		return base + r.fixed(2<<(format-unsigned16))
	case signed16, signed32:
		return base + r.signed(2<<(format-signed16))
	case uleb128:
		return base + r.uleb()
	case sleb128:
		return base + uint64(r.sleb())
	}
	r.failed = true
	return 0
}
