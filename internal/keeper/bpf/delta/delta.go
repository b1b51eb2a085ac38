// Package delta shortens the BPF engine's large records on their way to the shell.
//
// Such a record ends with a copy of a stack, most of which is as it was at the
// thread's last hit. So both sides keep an image of each thread's last record,
// and only what has changed is sent. Records are lined up by their ends, where
// the oldest frames are.
//
// A packed record has a ring header with recipe.RingPacked set, whose second half
// holds the number of its image and its own size. Then come changes, each a word
// with its offset and its length, followed by that many bytes.
package delta

import (
	"encoding/binary"

	"probesh/internal/keeper/bpf/recipe"
)

const (
	// MinSize is the size of the smallest record that is packed.
	MinSize = 1 << 10
	// MaxSize is that of the largest.
	MaxSize = 128 << 10
	// Growth is the most by which packing makes a record longer.
	Growth = changeHeaderSize

	// Threads share the images by their ids. Two that have one cost time, and no more.
	images           = 64
	imageShift       = 24
	blockSize        = 64
	changeHeaderSize = 8
)

var le = binary.LittleEndian

// Images are one side's memory of one stream. A side that packs may start afresh at any time.
type Images [images][]byte

// end returns the last size bytes of an image, and whether they were there before.
func (m *Images) end(image, size int) (_ []byte, known bool) {
	known = size <= len(m[image])
	if !known {
		m[image] = make([]byte, size)
	}
	return m[image][len(m[image])-size:], known
}

// Pack appends a run of whole records, with their ring headers, and packs the large ones.
func (m *Images) Pack(out, run []byte) []byte {
	for len(run) > 0 {
		span := recipe.RingSpan(le.Uint32(run))
		if record := run[recipe.RingHeaderSize:span]; MinSize <= len(record) && len(record) <= MaxSize {
			out = m.PackRecord(out, record, recipe.Origin(recipe.Word(record, recipe.OriginAt)).Thread())
		} else {
			out = append(out, run[:span]...)
		}
		run = run[span:]
	}
	return out
}

// PackRecord appends one record of a thread, whose size is from MinSize to MaxSize, with a header for Unpack.
func (m *Images) PackRecord(out, record []byte, tid int32) []byte {
	image := int(uint32(tid) % images)
	last, known := m.end(image, len(record))
	header := len(out)
	out = le.AppendUint32(le.AppendUint32(out, 0), uint32(image<<imageShift|len(record)))
	for done := 0; done < len(record); {
		from, to := 0, len(record)
		if known {
			from, to = nextChange(record, last, done)
		}
		out = le.AppendUint32(le.AppendUint32(out, uint32(from)), uint32(to-from))
		out = append(out, record[from:to]...)
		copy(last[from:], record[from:to])
		done = to
	}
	le.PutUint32(out[header:], recipe.RingPacked|uint32(len(out)-header-recipe.RingHeaderSize))
	return out
}

// nextChange returns the next stretch of blocks that differ, from start on. What
// is left after the last whole block always counts as different.
func nextChange(record, last []byte, start int) (from, to int) {
	same := func(at int) bool {
		return at+blockSize <= len(record) && *(*[blockSize]byte)(record[at:]) == *(*[blockSize]byte)(last[at:])
	}
	from = start
	for same(from) {
		from += blockSize
	}
	to = from
	for to < len(record) && !same(to) {
		to += blockSize
	}
	return from, min(to, len(record))
}

// Unpack returns the record that follows a ring header, whether or not it is
// packed, or false if it is damaged. The record is good until the next call.
func (m *Images) Unpack(withHeader []byte) ([]byte, bool) {
	changes := withHeader[recipe.RingHeaderSize:]
	if le.Uint32(withHeader)&recipe.RingPacked == 0 {
		return changes, true
	}
	word := int(le.Uint32(withHeader[4:]))
	image, size := word>>imageShift, word&(1<<imageShift-1)
	// An image grows only by a record that is sent whole, so a few bytes cannot ask for much memory.
	if image >= images || size < MinSize || size > MaxSize || size > max(len(m[image]), len(changes)) {
		return nil, false
	}
	record, _ := m.end(image, size)
	for len(changes) >= changeHeaderSize {
		from, length := int(le.Uint32(changes)), int(le.Uint32(changes[4:]))
		changes = changes[changeHeaderSize:]
		if length > len(changes) || from+length > size {
			return nil, false
		}
		copy(record[from:], changes[:length])
		changes = changes[length:]
	}
	return record, len(changes) == 0
}
