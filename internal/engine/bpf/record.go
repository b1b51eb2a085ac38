package bpf

import (
	"encoding/binary"
	"math"
	"unsafe"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/stacks"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// format says how to read the records of one recipe.
type format struct {
	recipe.Layout
	types []probe.Type
}

func newFormat(in *collect.Intake, r *recipe.Recipe, arch elffile.Arch) *format {
	f := &format{Layout: r.Layout(arch)}
	for _, value := range r.Values {
		f.types = append(f.types, value.Type)
	}
	if r.Stack != probe.NoStack {
		in.ExpectStacks()
	}
	return f
}

// decoded is a hit, with room for its parts.
type decoded struct {
	collect.Hit
	sample stacks.Sample
}

// take decodes the stream's record, and gives it to the collector.
func (s *stream) take(in *collect.Intake) {
	record, sites := s.record, s.reader.sites
	origin := recipe.Origin(recipe.Word(record, recipe.OriginAt))
	if origin.Site() >= len(sites) || sites[origin.Site()] == nil {
		return
	}
	site := sites[origin.Site()]
	stamp := int64(binary.LittleEndian.Uint64(record[recipe.TimeAt:]))
	if stamp < site.from {
		return
	}
	if len(record) < site.Size {
		in.Faultf("a record of %d bytes does not fit its site", len(record))
		return
	}
	if origin.Thread() >= recipe.Unnumbered {
		in.Notice(collect.UnnumberedThread)
	}
	hit := &s.hit.Hit
	hit.Site, hit.Thread = &site.Site, in.Thread(origin.Thread(), hit.Thread)
	hit.Time, hit.CPU = s.time, origin.CPU()
	if site.Held && site.Role == probe.Entry {
		hit.Time, hit.Abandoned, hit.Typical = stamp, record[recipe.AbandonedAt] != 0, record[recipe.TypicalAt] != 0
	}
	hit.Task, hit.Frame = recipe.Word(record, site.Task), recipe.Word(record, site.Frame)
	hit.Caller = recipe.Word(record, site.Caller)
	hit.Values, hit.Sample = hit.Values[:0], nil
	for i := range site.values {
		hit.Values = append(hit.Values, site.value(record, i))
	}
	if site.PC != 0 {
		site.readSample(&s.hit.sample, record)
		hit.Sample = &s.hit.sample
	}
	if site.refine == nil || site.refine(in, hit) {
		in.Take(hit)
	}
}

func (f *format) value(record []byte, index int) trace.Value {
	state, word := recipe.State(record[f.States+index]), recipe.Word(record, f.Values+index*recipe.WordSize)
	if state == recipe.Absent {
		return trace.Value{}
	}
	switch t := f.types[index]; {
	case t.Kind == probe.String:
		return text(record, recipe.Stretch(word), state)
	case t.Kind == probe.Signed:
		return trace.IntValue(int64(word))
	case t.Kind == probe.Pointer:
		return trace.PointerValue(word)
	case t.Kind == probe.Bool:
		return trace.BoolValue(word != 0)
	case t.Kind == probe.Float && t.Size == 4:
		return trace.FloatValue(float64(math.Float32frombits(uint32(word))))
	case t.Kind == probe.Float:
		return trace.FloatValue(math.Float64frombits(word))
	}
	return trace.UintValue(word)
}

func text(record []byte, stretch recipe.Stretch, state recipe.State) trace.Value {
	data, ok := stretch.In(record)
	switch {
	case !ok:
		return trace.Value{}
	case state == recipe.Cut:
		return trace.StringValue(string(data) + "...")
	}
	return trace.StringValue(unsafe.String(unsafe.SliceData(data), len(data))) // the builder copies it
}

func (f *format) readSample(sample *stacks.Sample, record []byte) {
	sample.PC, sample.Registers = recipe.Word(record, f.PC), sample.Registers[:0]
	for i := range f.StackWordCount {
		sample.Registers = append(sample.Registers, recipe.Word(record, f.StackWords+i*recipe.WordSize))
	}
	sample.Stack, _ = recipe.Stretch(recipe.Word(record, f.Stack)).In(record)
	sample.Other, sample.OtherStart = nil, recipe.Word(record, f.OtherStack)
	if sample.OtherStart != 0 {
		split := min(recipe.Word(record, f.OtherStack+recipe.WordSize), uint64(len(sample.Stack)))
		sample.Stack, sample.Other = sample.Stack[:split], sample.Stack[split:]
	}
}
