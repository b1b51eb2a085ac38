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

	"probesh/internal/trace"
)

// maxStringSize is far above any name or fetched value. It keeps a false length
// from becoming a huge allocation.
const maxStringSize = 1 << 24

// decoder reads the body. After a failure it yields zeros, and its lists end.
// It never allocates by a count, but only for what it has really read.
type decoder struct {
	in      *bufio.Reader
	failed  bool
	scratch []byte

	builder  *trace.Builder
	verdicts []trace.Verdict // by probe
	// A file may list a thread or a stack twice, so the builder's numbers for
	// them need not be the file's.
	threads []trace.ThreadID
	stacks  []trace.StackID
}

func decode(body io.Reader) (*trace.Trace, error) {
	d := decoder{in: bufio.NewReader(body), builder: trace.NewBuilder(), stacks: []trace.StackID{0}}
	w := trace.Window{Start: d.int(), End: d.int()}
	d.flags(&w.Interrupted, &w.Truncated, &w.Imported)
	for range d.list() {
		d.probe()
	}
	for range d.list() {
		thread := trace.Thread{PID: int32(d.int()), TID: int32(d.int()), Comm: d.string(), Task: d.uint()}
		d.threads = append(d.threads, d.builder.Thread(thread))
	}
	for range d.list() {
		d.stack()
	}
	for range d.list() {
		gap := trace.Gap{From: d.int(), To: d.int(), Lost: d.uint()}
		d.flags(&gap.AtLeast)
		d.builder.AddGap(gap)
	}
	d.events()
	if _, err := d.in.ReadByte(); d.failed || !errors.Is(err, io.EOF) {
		return nil, errDamaged
	}
	verdicts := d.verdicts
	return d.builder.Finish(w, func(id trace.ProbeID) trace.Verdict { return verdicts[id] }), nil
}

func (d *decoder) probe() {
	p := trace.Probe{Name: d.string(), File: d.string(), BuildID: d.string(), Function: d.string(), Offset: d.uint()}
	d.flags(&p.Returns, &p.HasRetval, &p.Control, &p.Unlisted)
	for range d.list() {
		p.Labels = append(p.Labels, d.string())
	}
	d.builder.AddProbe(p)
	d.verdicts = append(d.verdicts, trace.Verdict{Code: trace.VerdictCode(d.string()), Reason: d.string()})
}

func (d *decoder) stack() {
	var s trace.Stack
	d.flags(&s.Truncated)
	for range d.list() {
		s.Frames = append(s.Frames, trace.StackEntry{Function: d.string(), File: d.string(), Source: d.string(), Offset: d.uint(), Address: d.uint()})
	}
	d.stacks = append(d.stacks, d.builder.Stack(s))
}

func (d *decoder) events() {
	var r trace.Record
	for range d.list() {
		r.Time += d.int()
		r.Probe = trace.ProbeID(d.below(len(d.verdicts)))
		r.Kind = trace.Kind(d.below(int(trace.Hit) + 1))
		thread := d.below(len(d.threads))
		r.CPU = uint16(d.below(math.MaxUint16 + 1))
		r.Frame += uint64(d.int())
		r.Stack = d.stacks[d.below(len(d.stacks))]
		var wellFormed bool
		if r.Values, wellFormed = trace.UnpackValues(r.Values[:0], d.bytes()); !wellFormed || d.failed {
			d.failed = true
			return
		}
		r.Thread = d.threads[thread]
		d.builder.Append(&r)
	}
}

// list reads a count, and yields that many times.
func (d *decoder) list() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := range d.uint() {
			if d.failed || !yield(i) {
				return
			}
		}
	}
}

func (d *decoder) uint() uint64 {
	n, err := binary.ReadUvarint(d.in)
	if d.failed = d.failed || err != nil; d.failed {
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

// string shares equal strings, of which stacks have a great many.
func (d *decoder) string() string { return unique.Make(string(d.bytes())).Value() }
