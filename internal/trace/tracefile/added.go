package tracefile

import (
	"maps"
	"math"
	"slices"

	"probesh/internal/base/note"
	"probesh/internal/trace"
)

// addedSections lists the sections that version 1 lacks. Most add to some of the
// probes, threads or stacks, and name them by number.
func addedSections() []section {
	return []section{
		{"origin", encodeOrigin, decodeOrigin},
		aboutProbes("ret-labels", func(p *trace.Probe) bool { return len(p.RetLabels) > 0 },
			func(e *encoder, p *trace.Probe) { e.stringList(p.RetLabels) },
			func(d *decoder, p *trace.Probe) { p.RetLabels = d.stringList() }),
		aboutProbes("overhead", func(p *trace.Probe) bool { return p.Returns && p.Costs().Overhead != 0 },
			func(e *encoder, p *trace.Probe) { e.int(p.Costs().Overhead) },
			func(d *decoder, p *trace.Probe) { p.Overhead = d.int() }),
		aboutProbes("cost", func(p *trace.Probe) bool { return p.Returns && p.Costs().PerCall != 0 },
			func(e *encoder, p *trace.Probe) { e.int(p.Costs().PerCall) },
			func(d *decoder, p *trace.Probe) { p.PerCall = d.int() }),
		aboutProbes("call-sites", func(p *trace.Probe) bool { return p.Source != "" || p.Callee != "" },
			func(e *encoder, p *trace.Probe) { e.strings(p.Source, p.Callee) },
			func(d *decoder, p *trace.Probe) { p.Source, p.Callee = d.string(), d.string() }),
		aboutProbes("callers", func(p *trace.Probe) bool { return p.Caller.Name != "" }, encodeCaller, decodeCaller),
		aboutProbes("ends", func(p *trace.Probe) bool { return len(p.Ends) > 0 }, encodeEnds, decodeEnds),
		aboutProbes("one-return", func(p *trace.Probe) bool { return p.OneReturn },
			func(*encoder, *trace.Probe) {}, func(_ *decoder, p *trace.Probe) { p.OneReturn = true }),
		aboutProbes("over", func(p *trace.Probe) bool { return p.Over > 0 },
			func(e *encoder, p *trace.Probe) {
				e.int(p.Over)
				e.int(p.TypicalEvery)
			},
			func(d *decoder, p *trace.Probe) { p.Over, p.TypicalEvery = d.int(), d.int() }),
		aboutProbes("dropped", func(p *trace.Probe) bool { return p.Dropped != trace.Interval{} },
			func(e *encoder, p *trace.Probe) { e.int(p.Dropped.From); e.int(p.Dropped.To) },
			func(d *decoder, p *trace.Probe) { p.Dropped = trace.Interval{From: d.int(), To: d.int()} }),
		aboutProbes("enums", func(p *trace.Probe) bool { return len(p.Enums) > 0 }, encodeEnums, decodeEnums),
		{"counts", encodeCounts, decodeCounts},
		{"goroutines", encodeGoroutines, decodeGoroutines},
		{"inlined", nil, decodeSpelledInlined},
		{"call-stacks", encodeCallStacks, decodeCallStacks},
		{"scheduling", nil, decodeSwitches},
		{"profile", encodeProfile, decodeProfile},
		{"restarts", encodeRestarts, decodeRestarts},
		{"usage", encodeUsage, decodeUsage},
		{"notes", encodeNotes, decodeNotes},
	}
}

func encodeOrigin(e *encoder, t *trace.Trace) {
	o := t.Window().Origin
	e.strings(o.Host, o.Kernel, o.Arch, o.Engine, o.Command)
	e.int(o.Epoch)
}

func decodeOrigin(d *decoder) {
	d.window.Origin = trace.Origin{
		Host: d.string(), Kernel: d.string(), Arch: d.string(), Engine: d.string(), Command: d.string(), Epoch: d.int(),
	}
}

func encodeUsage(e *encoder, t *trace.Trace) {
	usage := t.Window().Usage.Priced()
	e.int(usage.CPU)
	e.int(usage.InProbes)
	e.int(usage.OthersInProbes)
	e.int(usage.Hits)
}

func decodeUsage(d *decoder) {
	d.window.Usage = trace.Usage{
		CPU: max(0, d.int()), InProbes: max(0, d.int()), OthersInProbes: max(0, d.int()), Hits: d.int(),
	}
}

func encodeNotes(e *encoder, t *trace.Trace) {
	e.count(len(t.Notes()))
	for _, n := range t.Notes() {
		e.strings(string(n.Code), n.Text)
	}
}

func decodeNotes(d *decoder) {
	for range d.list() {
		d.notes = append(d.notes, note.Note{Code: note.Code(d.string()), Text: d.string()})
	}
}

// aboutProbes makes a section that holds one more fact, for the probes that have it.
func aboutProbes(
	tag string, has func(*trace.Probe) bool, write func(*encoder, *trace.Probe), read func(*decoder, *trace.Probe),
) section {
	encodeAll := func(e *encoder, t *trace.Trace) {
		var list listEncoder
		for i, p := range t.Tables().Probes {
			if has(&p) {
				write(list.about(i), &p)
			}
		}
		list.appendTo(e)
	}
	decodeAll := func(d *decoder) {
		for range d.list() {
			read(d, pick(d, d.Probes))
		}
	}
	return section{tag, encodeAll, decodeAll}
}

func encodeCaller(e *encoder, p *trace.Probe) {
	e.strings(p.Caller.Name, p.Caller.Source)
	e.uint(p.Caller.Offset)
}

func decodeCaller(d *decoder, p *trace.Probe) {
	p.Caller = trace.Caller{Name: d.string(), Source: d.string(), Offset: d.uint()}
}

func encodeEnds(e *encoder, p *trace.Probe) {
	e.count(len(p.Ends))
	for _, offset := range p.Ends {
		e.uint(offset)
	}
}

func decodeEnds(d *decoder, p *trace.Probe) {
	for range d.list() {
		p.Ends = append(p.Ends, d.uint())
	}
}

func encodeEnums(e *encoder, p *trace.Probe) {
	e.count(len(p.Enums))
	for _, label := range slices.Sorted(maps.Keys(p.Enums)) {
		enum := p.Enums[label]
		e.strings(label)
		e.count(len(enum))
		for _, number := range slices.Sorted(maps.Keys(enum)) {
			e.int(number)
			e.strings(enum[number])
		}
	}
}

func decodeEnums(d *decoder, p *trace.Probe) {
	p.Enums = map[string]trace.Enum{}
	for range d.list() {
		label, enum := d.string(), trace.Enum{}
		for range d.list() {
			number := d.int()
			enum[number] = d.string()
		}
		p.Enums[label] = enum
	}
}

// encodeCounts puts a name's count under the first of the probes that share it.
func encodeCounts(e *encoder, t *trace.Trace) {
	var list listEncoder
	written := map[string]bool{}
	for i, p := range t.Tables().Probes {
		if calls := t.Unrecorded(trace.Named(p.Name)); calls > 0 && !written[p.Name] {
			written[p.Name] = true
			list.about(i).count(calls)
		}
	}
	list.appendTo(e)
}

func decodeCounts(d *decoder) {
	for range d.list() {
		id := trace.ProbeID(d.below(len(d.Probes)))
		d.unrecorded[id] = uint64(d.below(math.MaxInt))
	}
}

func encodeGoroutines(e *encoder, t *trace.Trace) {
	var list listEncoder
	for i, thread := range t.Tables().Threads {
		if thread.Goroutine != 0 {
			list.about(i).uint(thread.Goroutine)
		}
	}
	list.appendTo(e)
}

func decodeGoroutines(d *decoder) {
	for range d.list() {
		thread := pick(d, d.Threads)
		thread.Goroutine = d.uint()
	}
}
