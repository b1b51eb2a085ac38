package tracefile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"unique"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/trace/tracetext"
)

// maxStringSize is far above any name or fetched value. It keeps a false length
// from becoming a huge allocation.
const maxStringSize = 1 << 24

// itemSize is about the memory of an item of any table, less its strings.
const itemSize = 32

// decoder reads the body. After a failure it yields zeros, and its lists end.
// It never allocates by a count, but only for what it has really read.
type decoder struct {
	in      *bufio.Reader
	failed  bool
	scratch []byte
	// room is memoryLimit, less an estimate of the tables that are being read.
	memoryLimit, room int64

	builder *trace.Builder
	window  trace.Window
	notes   note.List
	// Several sections add to the tables, so the builder gets them only once the
	// events begin.
	trace.Tables
	verdicts      []trace.Verdict // by probe
	unrecorded    map[trace.ProbeID]uint64
	spelledStacks []spelledStack
	spelledFrames map[spelledFrame]*spelledFrame
	eventsBegan   bool
	// A file may list a thread or a stack twice, so the builder's numbers for
	// them need not be the file's.
	threadIDs []trace.ThreadID
	stackIDs  []trace.StackID
}

func decode(body io.Reader, fileVersion uint32, memoryLimit int64) (*trace.Trace, error) {
	memoryLimit += memoryLimit / 8 // so that a recording that stopped just past the limit opens under it
	d := &decoder{
		in: bufio.NewReader(body), memoryLimit: memoryLimit, room: memoryLimit,
		builder: trace.NewBuilder(), unrecorded: map[trace.ProbeID]uint64{},
		spelledFrames: map[spelledFrame]*spelledFrame{}, stackIDs: []trace.StackID{0},
	}
	if fileVersion == 1 {
		d.untagged()
	} else {
		d.tagged()
	}
	if d.isFull() {
		return nil, tracetext.ErrTooLarge
	}
	if _, err := d.in.ReadByte(); d.failed || !d.eventsBegan || !errors.Is(err, io.EOF) {
		return nil, errDamaged
	}
	verdicts := d.verdicts
	t := d.builder.Finish(d.window, func(id trace.ProbeID) trace.Verdict { return verdicts[id] })
	return t.WithNotes(d.notes), nil
}

// untagged reads version 1: the first sections and the events, end to end.
func (d *decoder) untagged() {
	for _, s := range firstSections() {
		s.decode(d)
	}
	d.events()
}

func (d *decoder) tagged() {
	body, buffered := d.in, bufio.NewReader(nil)
	for !d.failed {
		if _, err := body.Peek(1); err != nil {
			d.failed = !errors.Is(err, io.EOF)
			return
		}
		tag := d.string()
		content := &io.LimitedReader{R: body, N: int64(d.below(math.MaxInt))}
		buffered.Reset(content)
		d.in = buffered
		d.section(tag)
		d.in = body
		_, err := io.Copy(io.Discard, content) // what a later release has added
		d.failed = d.failed || err != nil || content.N > 0
	}
}

func (d *decoder) section(tag string) {
	known := sections()
	i := slices.IndexFunc(known, func(s section) bool { return s.tag == tag })
	switch {
	case tag == eventsTag:
		d.events()
	case i >= 0 && d.eventsBegan:
		d.failed = true
	case i >= 0:
		known[i].decode(d)
	}
}

func (d *decoder) beginEvents() {
	d.eventsBegan = true
	d.room = d.memoryLimit // from here on the builder counts the tables
	for _, p := range d.Probes {
		id := d.builder.AddProbe(p)
		d.builder.AddCount(id, d.unrecorded[id])
	}
	for _, thread := range d.Threads {
		d.threadIDs = append(d.threadIDs, d.builder.Thread(thread))
	}
	d.buildSpelledStacks()
}

func (d *decoder) events() {
	if !d.eventsBegan {
		d.beginEvents()
	}
	var r trace.Record
	for range d.list() {
		r.Time += d.int()
		r.Probe = trace.ProbeID(d.below(len(d.Probes)))
		r.Kind = trace.Kind(d.below(int(trace.Hit) + 1))
		r.Thread = *pick(d, d.threadIDs)
		r.CPU = uint16(d.below(math.MaxUint16 + 1))
		r.Frame += uint64(d.int())
		r.Stack = *pick(d, d.stackIDs)
		values, wellFormed := trace.UnpackValues(r.Values[:0], d.bytes())
		if !wellFormed || d.failed {
			d.failed = true
			return
		}
		r.Values = values
		d.builder.Append(&r)
	}
}

// list reads a count, and yields that many times.
func (d *decoder) list() iter.Seq[uint64] { return d.listOf(itemSize) }

// builtList is list for items whose memory the builder counts, or the caller.
func (d *decoder) builtList() iter.Seq[uint64] { return d.listOf(0) }

func (d *decoder) listOf(size int64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := range d.uint() {
			if !d.eventsBegan {
				d.room -= size
			}
			d.failed = d.failed || d.isFull()
			if d.failed || !yield(i) {
				return
			}
		}
	}
}

func (d *decoder) isFull() bool { return d.builder.Bytes() > d.room }

func (d *decoder) uint() uint64 {
	n, err := binary.ReadUvarint(d.in)
	d.failed = d.failed || err != nil
	if d.failed {
		return 0
	}
	return n
}

func (d *decoder) int() int64 {
	n, err := binary.ReadVarint(d.in)
	d.failed = d.failed || err != nil
	return n
}

// below reads a number that must be less than limit.
func (d *decoder) below(limit int) int {
	n := d.uint()
	if n >= uint64(limit) {
		d.failed = true
		return 0
	}
	return int(n)
}

func (d *decoder) flags(flags ...*bool) {
	bits := d.uint()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

// bytes reads a string into memory that the next call reuses.
func (d *decoder) bytes() []byte {
	n := d.below(maxStringSize)
	d.scratch = slices.Grow(d.scratch[:0], n)[:n]
	if _, err := io.ReadFull(d.in, d.scratch); err != nil {
		d.failed = true
	}
	return d.scratch
}

// string shares equal strings.
func (d *decoder) string() string {
	text := d.bytes()
	d.room -= int64(len(text))
	return unique.Make(string(text)).Value()
}

func (d *decoder) stringList() []string {
	var texts []string
	for range d.list() {
		texts = append(texts, d.string())
	}
	return texts
}

// pick reads the number of one of the items, and returns that item. After a
// failure it returns one that belongs to nobody.
func pick[T any](d *decoder, items []T) *T {
	i := d.below(len(items))
	if d.failed {
		return new(T)
	}
	return &items[i]
}
