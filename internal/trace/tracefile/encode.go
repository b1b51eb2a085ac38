package tracefile

import (
	"bufio"
	"encoding/binary"

	"probesh/internal/trace"
)

// encoder writes the body. Its writer remembers the first error.
type encoder struct{ out *bufio.Writer }

func (e *encoder) uint(n uint64) {
	_, _ = e.out.Write(binary.AppendUvarint(e.out.AvailableBuffer(), n))
}
func (e *encoder) int(n int64) { _, _ = e.out.Write(binary.AppendVarint(e.out.AvailableBuffer(), n)) }
func (e *encoder) count(n int) { e.uint(uint64(n)) }

func (e *encoder) strings(texts ...string) {
	for _, text := range texts {
		e.count(len(text))
		_, _ = e.out.WriteString(text)
	}
}

func (e *encoder) flags(flags ...bool) {
	var bits uint64
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	e.uint(bits)
}

func (e *encoder) trace(t *trace.Trace) {
	w := t.Window()
	e.int(w.Start)
	e.int(w.End)
	e.flags(w.Interrupted, w.Truncated, w.Imported)

	tables := t.Tables()
	encodeList(e, tables.Probes, func(p trace.Probe) { e.probe(p, t.Verdict(p.Name)) })
	encodeList(e, tables.Threads, e.thread)
	encodeList(e, tables.Stacks, e.stack)
	encodeList(e, t.Gaps(), e.gap)
	e.events(t)
}

func encodeList[T any](e *encoder, items []T, encode func(T)) {
	e.count(len(items))
	for _, item := range items {
		encode(item)
	}
}

func (e *encoder) probe(p trace.Probe, verdict trace.Verdict) {
	e.strings(p.Name, p.File, p.BuildID, p.Function)
	e.uint(p.Offset)
	e.flags(p.Returns, p.HasRetval, p.Control, p.Unlisted)
	e.count(len(p.Labels))
	e.strings(p.Labels...)
	e.strings(string(verdict.Code), verdict.Reason)
}

func (e *encoder) thread(t trace.Thread) {
	e.int(int64(t.PID))
	e.int(int64(t.TID))
	e.strings(t.Comm)
	e.uint(t.Task)
}

func (e *encoder) stack(s trace.Stack) {
	e.flags(s.Truncated)
	encodeList(e, s.Frames, func(f trace.StackEntry) {
		e.strings(f.Function, f.File, f.Source)
		e.uint(f.Offset)
		e.uint(f.Address)
	})
}

func (e *encoder) gap(g trace.Gap) {
	e.int(g.From)
	e.int(g.To)
	e.uint(g.Lost)
	e.flags(g.AtLeast)
}

func (e *encoder) events(t *trace.Trace) {
	e.count(t.Len())
	var previous trace.Record
	var values []byte
	for r := range t.Records() {
		e.int(r.Time - previous.Time)
		e.uint(uint64(r.Probe))
		e.uint(uint64(r.Kind))
		e.uint(uint64(r.Thread))
		e.uint(uint64(r.CPU))
		e.int(int64(r.Frame - previous.Frame))
		e.uint(uint64(r.Stack))
		values = trace.AppendValues(values[:0], r.Values)
		e.count(len(values))
		_, _ = e.out.Write(values)
		previous = *r
	}
}
