package tracefile

import (
	"encoding/binary"
	"io"

	"probesh/internal/trace"
)

// eventSectionSize is about where one section of events ends and the next
// begins, so that saving needs little memory.
const eventSectionSize = 1 << 20

// encode writes the body. The writer must remember its first error.
func encode(body io.Writer, t *trace.Trace) {
	var content encoder
	for _, s := range sections() {
		if s.encode == nil {
			continue
		}
		content = content[:0]
		s.encode(&content, t)
		writeSection(body, s.tag, content)
	}
	encodeEvents(body, t)
}

func writeSection(body io.Writer, tag string, content encoder) {
	var header encoder
	header.strings(tag)
	header.count(len(content))
	_, _ = body.Write(header)
	_, _ = body.Write(content)
}

func encodeEvents(body io.Writer, t *trace.Trace) {
	var events listEncoder
	var previous trace.Record
	flush := func() {
		var content encoder
		events.appendTo(&content)
		writeSection(body, eventsTag, content)
		events, previous = listEncoder{items: events.items[:0]}, trace.Record{}
	}
	var values []byte
	for r := range t.Records() {
		if len(events.items) >= eventSectionSize {
			flush()
		}
		e := events.next()
		e.int(r.Time - previous.Time)
		e.uint(uint64(r.Probe))
		e.uint(uint64(r.Kind))
		e.uint(uint64(r.Thread))
		e.uint(uint64(r.CPU))
		e.int(int64(r.Frame - previous.Frame))
		e.uint(uint64(r.Stack))
		values = trace.AppendValues(values[:0], r.Values)
		e.count(len(values))
		*e = append(*e, values...)
		previous = *r
	}
	flush()
}

// encoder is the bytes of a section so far.
type encoder []byte

func (e *encoder) uint(n uint64) { *e = binary.AppendUvarint(*e, n) }
func (e *encoder) int(n int64)   { *e = binary.AppendVarint(*e, n) }
func (e *encoder) count(n int)   { e.uint(uint64(n)) }

func (e *encoder) strings(texts ...string) {
	for _, text := range texts {
		e.count(len(text))
		*e = append(*e, text...)
	}
}

func (e *encoder) stringList(texts []string) {
	e.count(len(texts))
	e.strings(texts...)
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

// listEncoder makes a list whose length is not known beforehand.
type listEncoder struct {
	items encoder
	n     int
}

// next begins an item.
func (l *listEncoder) next() *encoder {
	l.n++
	return &l.items
}

// about begins an item with the number of the probe, thread or stack that it adds to.
func (l *listEncoder) about(number int) *encoder {
	l.next().count(number)
	return &l.items
}

func (l *listEncoder) appendTo(e *encoder) {
	e.count(l.n)
	*e = append(*e, l.items...)
}
