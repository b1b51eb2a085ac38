package builtins

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/engine/profiler"
	"probesh/internal/engine/tracepoint"
	"probesh/internal/probe"
	"probesh/internal/session"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// armedProbe is what a Probe value wraps.
type armedProbe struct {
	*session.Probe
	session *session.Session
}

func (h *Host) newProbe(p *session.Probe) starlark.Value {
	return probeClass().New(armedProbe{p, h.Session})
}

func (p armedProbe) probeName() string { return p.Info.Name }

func probeClass() *Class[armedProbe] {
	type P = armedProbe
	return declare("Probe", func() Class[P] {
		return Class[P]{
			Doc: "An armed target. It stands for its name wherever a Trace takes one.",
			Attrs: append([]Attr[P]{
				{
					Name: "name",
					Doc:  "the name of its events",
					Get:  func(p P) starlark.Value { return starlark.String(p.Info.Name) },
				},
				{Name: "target", Doc: "its Symbol or Tracepoint; `None` for a resumed probe of a function", Get: P.target},
				{
					Name: "args",
					Doc:  "the labels of the values that it fetches",
					Get:  func(p P) starlark.Value { return stringList(p.Info.Labels) },
				},
				{
					Name: "ret",
					Doc:  "whether it records returns",
					Get:  func(p P) starlark.Value { return starlark.Bool(p.Info.Returns) },
				},
				{
					Name: "control",
					Doc:  "whether it must fire",
					Get:  func(p P) starlark.Value { return starlark.Bool(p.Info.Control) },
				},
				{
					Name: "armed",
					Doc:  "`False` once it is disarmed",
					Get:  func(p P) starlark.Value { return starlark.Bool(p.session.Armed(p.Probe)) },
				},
			}, costAttrs(func(p P) *trace.Probe { return &p.Info })...),
			String: func(p P) string { return fmt.Sprintf("<Probe %s at %s>", p.Info.Name, probePlace(p.Probe)) },
			Show: func(p P, screen *Screen) {
				state := "armed"
				if !p.session.Armed(p.Probe) {
					state = "disarmed"
				}
				screen.Styled(console.Strong, "%s: %s", state, p.Info.Name)
				screen.Fields("place", probePlace(p.Probe), "records", probeRecords(p.Probe))
			},
			Columns: []string{"probe", "place", "records"},
			Row:     func(p P) []string { return []string{p.Info.Name, probePlace(p.Probe), probeRecords(p.Probe)} },
			Key:     func(p P) any { return p.Probe },
		}
	})
}

func (p armedProbe) target() starlark.Value {
	switch {
	case p.Symbol != nil:
		return symbolClass().New(p.Symbol)
	case tracepoint.Of(p.Probe.Probe) != nil:
		return tracepointClass().New(tracepoint.Of(p.Probe.Probe))
	}
	if subject, isProfiler := p.Subject.(*profiler.Subject); isProfiler {
		return profilerClass().New(subject)
	}
	return starlark.None
}

func probePlace(p *session.Probe) string {
	if p.Subject != nil {
		return p.Info.Function
	}
	place := fmt.Sprintf("%s+%#x", filepath.Base(p.Info.File), p.Info.Offset)
	if sites := len(p.Offsets()); sites > 1 {
		place += fmt.Sprintf(" (%d sites)", sites)
	}
	return place
}

// probeRecords sums up the options that a probe was armed with.
func probeRecords(p *session.Probe) string {
	parts := slices.Concat([]string{"calls"}, p.Info.Labels)
	add := func(wanted bool, text string) {
		if wanted {
			parts = append(parts, text)
		}
	}
	if p.Subject != nil {
		parts[0] = "hits"
	}
	add(p.Info.Returns, "returns")
	add(p.Info.HasRetval, "retval")
	parts = append(parts, p.Info.RetLabels...)
	add(p.Plan != nil && p.Plan.Stack != probe.NoStack, "stack")
	add(p.Info.Over > 0, "over "+spellDuration(p.Info.Over))
	add(p.Filter.Text != "", "if "+p.Filter.Text)
	add(p.Everywhere(), "everywhere")
	add(p.Info.Control, "as a control")
	return strings.Join(parts, ", ")
}

func tracepointClass() *Class[*tracepoint.Subject] {
	type T = *tracepoint.Subject
	return declare("Tracepoint", func() Class[T] {
		return Class[T]{
			Doc: "One of the kernel's own events, ready for `arm()`.",
			Attrs: []Attr[T]{
				{
					Name: "group",
					Doc:  "the part before the colon",
					Get:  func(t T) starlark.Value { return starlark.String(t.Group) },
				},
				{
					Name: "name",
					Doc:  "the part after it, and its probe's default name",
					Get:  func(t T) starlark.Value { return starlark.String(t.Name) },
				},
			},
			String: func(t T) string { return "<Tracepoint " + t.String() + ">" },
			Key:    func(t T) any { return t.Event },
		}
	})
}
