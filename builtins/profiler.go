package builtins

import (
	"errors"
	"fmt"
	"os"

	"go.starlark.net/starlark"

	"probesh/internal/engine/profiler"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/session"
)

func causeBuiltins() Group {
	return Group{
		Title: "Where the time went",
		Defs: []Def{{Name: "profiler", Fn: newProfiler, Help: Help{
			Params: "hz=None, debug=None",
			Doc: `Makes a target for arm() that records where the traced threads' time goes: samples while they run,
				a stack where they wait, who ended each wait, and who had the CPU meanwhile.
				It gives spans their ` + "`.causes`, and a Trace its `causes()`, `stalls()`, `explain()` and `overview()`.",
			Args: []Arg{
				{"hz", fmt.Sprintf("samples a second, from 1 to %d; %d by default", record.MostHz, profiler.DefaultHz)},
				{"debug", "a debug file, a package or a folder of those, to name the stacks' frames by"},
			},
			Example: "arm(profiler())",
		}}, watcherBuiltin()},
		Types: []Type{
			profilerClass(), causeClass(), culpritClass(), stallClass(), explanationClass(), slowCallClass(), watcherClass(),
		},
	}
}

func newProfiler(c *Call) (starlark.Value, error) {
	subject := &profiler.Subject{Hz: profiler.DefaultHz}
	if err := c.Unpack("hz??", &subject.Hz, "debug??", &subject.Debug); err != nil {
		return nil, err
	}
	if subject.Hz < 1 || subject.Hz > record.MostHz {
		return nil, fmt.Errorf("%s: hz is %d, and must be from 1 to %d", c.Name, subject.Hz, record.MostHz)
	}
	if subject.Debug != "" {
		if _, err := os.Stat(subject.Debug); err != nil {
			return nil, fmt.Errorf("%s: cannot look for debug files: %w", c.Name, err)
		}
	}
	return profilerClass().New(subject), nil
}

func profilerClass() *Class[*profiler.Subject] {
	type P = *profiler.Subject
	return declare("Profiler", func() Class[P] {
		return Class[P]{
			Doc: "What records where the time goes, ready for `arm()`.",
			Attrs: []Attr[P]{
				{Name: "hz", Doc: "its samples a second", Get: func(p P) starlark.Value { return starlark.MakeInt(p.Hz) }},
			},
			String: func(p P) string { return fmt.Sprintf("<Profiler at %d Hz>", p.Hz) },
		}
	})
}

// setWithin applies the within= of arm(), which may be nil.
func (l *targetList) setWithin(c *Call, within starlark.Value, options *session.ArmOptions) error {
	if within == nil {
		return nil
	}
	var named []starlark.Value
	if within != starlark.True {
		named = oneOrMany(within)
	}
	var explained []*session.Probe
	for _, each := range named {
		name, isNamed := probeName(each)
		if !isNamed {
			return fmt.Errorf("within= takes a Probe that arm() returned, or its name, not a %s", each.Type())
		}
		p, err := c.Session.Find(name)
		if err != nil {
			return err
		}
		explained = append(explained, p)
	}
	for i, item := range l.items {
		subject, isProfiler := item.Other.(*profiler.Subject)
		switch {
		case isProfiler:
			own := *subject
			own.IsForCalls = true
			for _, p := range explained {
				own.Within = append(own.Within, p.Probe)
			}
			l.items[i].Other = &own
		case item.Symbol != nil && item.Symbol.Call != nil && len(explained) == 1:
			options.Within = explained[0]
		default:
			return errors.New("within= is for the profiler, as in arm(profiler(), within = probe), " +
				"or for call sites within one probe")
		}
	}
	return nil
}
