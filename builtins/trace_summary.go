package builtins

import (
	"cmp"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

func traceHeadline(t *trace.Trace) string {
	line := "Trace"
	if t.IsFrame() {
		line = "frame"
	}
	line += " of " + render.Plural(t.Len(), "event") + " in " + spellDuration(t.Duration())
	if lost := answer.SpellLost(t); lost != "" {
		line += ", " + lost
	}
	if t.Window().Interrupted {
		line += ", interrupted"
	}
	if t.Window().Truncated {
		line += ", stopped at the memory limit"
	}
	return line
}

func traceRow(t *trace.Trace) []string {
	return []string{trace.Seconds(t.Window().Start), spellDuration(t.Duration()), render.Count(t.Len())}
}

// showTrace lists the probes, busiest first, and explains the first few zeros.
func showTrace(t *trace.Trace, screen *Screen) {
	screen.Styled(console.Strong, "%s", traceHeadline(t))
	names := t.Names()
	if len(names) == 0 {
		return
	}
	calls := func(name string) int { return t.Count(trace.Named(name)) }
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(calls(b), calls(a)) })
	var reasons []string
	screen.Table([]string{"probe", "calls", "verdict"}, len(names), func(i int) []string {
		verdict := t.Verdict(names[i])
		if verdict.Code != trace.Fired && !t.IsFrame() {
			reasons = append(reasons, names[i]+": "+verdict.Reason)
		}
		return []string{names[i], render.Count(calls(names[i])), string(verdict.Code)}
	})
	const mostReasons = 3
	for _, reason := range reasons[:min(len(reasons), mostReasons)] {
		screen.Paragraph("", reason)
	}
	if len(reasons) > mostReasons {
		screen.Styled(console.Faint, ".verdict(name) explains the others")
	}
}

func verdictClass() *Class[trace.Verdict] {
	type V = trace.Verdict
	return declare("Verdict", func() Class[V] {
		return Class[V]{
			Doc: "Why a probe has events, or has none.",
			Attrs: []Attr[V]{
				{Name: "code", Get: func(v V) starlark.Value { return starlark.String(v.Code) },
					Doc: "`fired`, `never_called`, `elsewhere`, `not_mapped`, `replaced`, `not_installed`, `filtered` or `unknown`"},
				{
					Name: "reason",
					Doc:  "the evidence, and what to do",
					Get:  func(v V) starlark.Value { return starlark.String(v.Reason) },
				},
			},
			String: func(v V) string { return string(v.Code) + ": " + v.Reason },
			Show: func(v V, screen *Screen) {
				screen.Styled(console.Strong, "%s", v.Code)
				screen.Paragraph("  ", v.Reason)
			},
			Key: func(v V) any { return v },
		}
	})
}

// recordedProbe is what a trace remembers of a probe.
type recordedProbe struct{ *trace.Probe }

func (p recordedProbe) probeName() string { return p.Name }

func recordedProbes(t *trace.Trace) starlark.Value {
	return listOf(t.Names(), func(name string) starlark.Value {
		p, _ := t.Probe(name)
		return recordedProbeClass().New(recordedProbe{p})
	})
}

func recordedProbeClass() *Class[recordedProbe] {
	type P = recordedProbe
	return declare("RecordedProbe", func() Class[P] {
		return Class[P]{
			Doc: "What a Trace remembers of a probe. Its place is `None` for a tracepoint, and in text.",
			Attrs: append([]Attr[P]{
				{Name: "name", Doc: "its name", Get: func(p P) starlark.Value { return starlark.String(p.Name) }},
				{
					Name: "function",
					Doc:  "the function that it was on",
					Get:  func(p P) starlark.Value { return stringOrNone(p.Function) },
				},
				{Name: "file", Doc: "the program or library", Get: func(p P) starlark.Value { return stringOrNone(p.File) }},
				{Name: "build_id", Doc: "that file's build-id", Get: func(p P) starlark.Value { return stringOrNone(p.BuildID) }},
				{Name: "offset", Doc: "its offset in that file", Get: func(p P) starlark.Value {
					if p.File == "" {
						return starlark.None
					}
					return starlark.MakeUint64(p.Offset)
				}},
				{
					Name: "ret",
					Doc:  "whether returns were recorded",
					Get:  func(p P) starlark.Value { return starlark.Bool(p.Returns) },
				},
				{Name: "over", Doc: "its `over=` in nanoseconds, or `None`",
					Get: func(p P) starlark.Value { return intIf(p.Over > 0, p.Over) }},
				{Name: "call_site", Doc: "whether it was on a call instruction", Get: func(p P) starlark.Value {
					return starlark.Bool(p.IsCallSite())
				}},
				{
					Name: "control",
					Doc:  "whether it was a control",
					Get:  func(p P) starlark.Value { return starlark.Bool(p.Control) },
				},
			}, costAttrs(func(p P) *trace.Probe { return p.Probe })...),
			String:  func(p P) string { return "<recorded probe " + p.Name + ">" },
			Columns: []string{"name", "file", "build-id"},
			Row:     func(p P) []string { return []string{p.Name, p.File, p.BuildID} },
			Key:     func(p P) any { return p },
		}
	})
}
