package tracefile

import "probesh/internal/trace"

// section is one tagged part of the body, other than the events. To save
// something new, add a section to addedSections: a release that does not know
// its tag skips it.
type section struct {
	tag    string
	encode func(*encoder, *trace.Trace) // nil for a section that only earlier versions have
	decode func(*decoder)
}

// eventsTag marks the sections that hold events. They follow all of sections().
const eventsTag = "events"

// sections lists the sections in the order that they are written.
func sections() []section { return append(firstSections(), addedSections()...) }

// firstSections lists those that version 1 has, in this order and without tags.
func firstSections() []section {
	return []section{
		{"window", encodeWindow, decodeWindow},
		{"probes", encodeProbes, decodeProbes},
		{"threads", encodeThreads, decodeThreads},
		{"stacks", nil, decodeSpelledStacks},
		{"gaps", encodeGaps, decodeGaps},
	}
}

func encodeWindow(e *encoder, t *trace.Trace) {
	w := t.Window()
	e.int(w.Start)
	e.int(w.End)
	e.flags(w.Interrupted, w.Truncated, w.Imported)
}

func decodeWindow(d *decoder) {
	w := &d.window
	w.Start, w.End = d.int(), d.int()
	d.flags(&w.Interrupted, &w.Truncated, &w.Imported)
}

func encodeProbes(e *encoder, t *trace.Trace) {
	probes := t.Tables().Probes
	e.count(len(probes))
	for _, p := range probes {
		e.strings(p.Name, p.File, p.BuildID, p.Function)
		e.uint(p.Offset)
		e.flags(p.Returns, p.HasRetval, p.Control, p.Unlisted, p.CountOnly, p.Indirect)
		e.stringList(p.Labels)
		verdict := t.Verdict(p.Name)
		e.strings(string(verdict.Code), verdict.Reason)
	}
}

func decodeProbes(d *decoder) {
	for range d.list() {
		p := trace.Probe{Name: d.string(), File: d.string(), BuildID: d.string(), Function: d.string(), Offset: d.uint()}
		d.flags(&p.Returns, &p.HasRetval, &p.Control, &p.Unlisted, &p.CountOnly, &p.Indirect)
		p.Labels = d.stringList()
		d.Probes = append(d.Probes, p)
		d.verdicts = append(d.verdicts, trace.Verdict{Code: trace.VerdictCode(d.string()), Reason: d.string()})
	}
}

func encodeThreads(e *encoder, t *trace.Trace) {
	threads := t.Tables().Threads
	e.count(len(threads))
	for _, thread := range threads {
		e.int(int64(thread.PID))
		e.int(int64(thread.TID))
		e.strings(thread.Comm)
		e.uint(thread.Task)
	}
}

func decodeThreads(d *decoder) {
	for range d.list() {
		thread := trace.Thread{PID: int32(d.int()), TID: int32(d.int()), Comm: d.string(), Task: d.uint()}
		d.Threads = append(d.Threads, thread)
	}
}

func encodeGaps(e *encoder, t *trace.Trace) {
	gaps := t.Gaps()
	e.count(len(gaps))
	for _, gap := range gaps {
		e.int(gap.From)
		e.int(gap.To)
		e.uint(gap.Lost)
		e.flags(gap.AtLeast)
	}
}

func decodeGaps(d *decoder) {
	for range d.list() {
		gap := trace.Gap{From: d.int(), To: d.int(), Lost: d.uint()}
		d.flags(&gap.AtLeast)
		d.builder.AddGap(gap)
	}
}
