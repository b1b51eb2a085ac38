package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/probe/plan"
	"probesh/internal/session"
)

func armingBuiltins() Group {
	return Group{
		Title: "Arming",
		Defs: []Def{
			{Name: "arm", Fn: arm, Help: armHelp()},
			armAllocatorsDef(),
			{Name: "disarm", Fn: disarm, Help: Help{
				Params: "probe=None",
				Doc: `Removes a probe, a list of them, or all. Their events stay readable.
					Removing the last one also ends a kept session.`,
				Args:    []Arg{{"probe", "a Probe or its name, or a list of those"}},
				Example: "disarm()",
			}},
			{
				Name: "probes",
				Fn:   probes,
				Help: Help{Doc: "Lists the armed probes.", Example: "[probe.name for probe in probes()]"},
			},
			{Name: "tracepoint", Fn: findTracepoint, Help: Help{
				Params: "name",
				Doc: `Names one of the kernel's tracepoints, to arm beside uprobes.
					Its events have all of its fields as ` + "`.args`, or those that `args=` names.",
				Args:    []Arg{{"name", "`\"group:event\"`"}},
				Example: `arm(tracepoint("sched:sched_process_exec"), args = ["filename"])`,
			}},
			{Name: "tracepoints", Fn: tracepoints, Help: Help{
				Doc:     "Lists the names of this kernel's tracepoints.",
				Example: `[name for name in tracepoints() if name.startswith("sched:")]`,
			}},
		},
		Types: []Type{probeClass(), tracepointClass()},
	}
}

func armHelp() Help {
	return Help{
		Params: "target, name=None, ret=False, args=None, retval=None, stack=False, filter=None, control=False, " +
			"everywhere=False, late=False, partial=False, ret_args=None, events=True, end=None, within=None, " +
			"over=None, typical=0",
		Doc: `Puts a probe on a target, and returns the Probe, or a list of them for several targets.
			On an error, nothing of the call stays armed. Arm before you launch.`,
		Args: []Arg{
			{"target", "a Symbol, a Tracepoint or a Profiler, a list of those, or a dict of them by name. " +
				"Over `--host`, one call for many is quicker than many calls"},
			{"name", "unique in the session; by default the Symbol's, with its signature or source file where two would clash"},
			{"ret", "record returns too, which gives spans and durations. " +
				"`\"kernel\"` puts the kernel's return probe on tail jumps, which can kill the program. " +
				"`\"result\"` ends a span as soon as `retval` is known, as at a jump to `memset`"},
			{"args", "a list of expressions, or a dict from label to expression. " +
				"With debug information: `i`, `p->size.w`, `buf[2]`, `buf[:n]`, `len(xs)`, " +
				"a global, `$params`, `$vars`. Without: `arg0`, `+8(arg2):f32`, `+0(arg0):string`, `%x2`, " +
				"or an entry of `sym.params`"},
			{"retval", "`True`, or a type such as `\"s32\"`; implies `ret`"},
			{"stack", "`True` records the call stack, also at a tracepoint; " +
				"`\"caller\"` only the direct caller, which costs far less"},
			{"filter", "a condition on the fetched values, or on `retval`, run in the kernel: `\"size > 4096\"`"},
			{"control", "a probe that must fire: if it stays silent, the run is void"},
			{"everywhere", "record every process, not only those launched or attached and their descendants"},
			{"late", "arm although a launched program is running, and check that the probe is in place"},
			{"partial", "leave out, with a warning, those targets of a list that cannot be armed"},
			{"events", "`False` only counts, in flat memory: `.count()` and `.verdict()` work, and `args` serve the filter"},
			{"ret_args", "like `args`, but read as the call returns: `$ret1`, `*out`, `buf[:$ret]`. " +
				"A parameter has the value that it had at the entry. Implies `ret`"},
			{"end", "a Symbol in the same file: each span lasts from the target to its thread's next hit of this"},
			{"within", "for `profiler()`: a Probe with spans, or a list of them. Only what explains their calls is kept. " +
				"With `everywhere=True`, `True` keeps only the threads that hit a probe, even one armed later. " +
				"For call sites: one such Probe. The hottest are then disarmed as need be, to keep within the budget"},
			{"over", "with `ret`: count every call, and record only those that take this long, in nanoseconds or as `\"20ms\"`"},
			{"typical", "with `over`: also record up to this many calls a second, however fast, to set the slow ones against"},
		},
		Example: `arm(resolve("libc", "calloc"), args = {"size": "arg1"}, ret = True, filter = "size > 64")`,
	}
}

func arm(c *Call) (starlark.Value, error) {
	var (
		targets targetList
		args    argList
		retArgs argList
		options session.ArmOptions
		end     *symbols.Symbol
		within  starlark.Value
		events  = true
	)
	if err := c.Unpack("target", &targets, "name??", &options.Name, "ret??", intoReturn(&options.Options), "args??", &args,
		"retval??", intoRetval(&options.Options), "stack??", intoStack(&options.Options),
		"filter??", &options.Filter, "control??", &options.Control,
		"everywhere??", &options.Everywhere, "late??", &options.Late, "partial??", &options.Partial,
		"ret_args??", &retArgs, "events??", &events, "end??", intoSymbol(&end), "within??", &within,
		"over??", intoNanoseconds(&options.Over), "typical??", &options.Typical); err != nil {
		return nil, err
	}
	if err := cmp.Or(args.checkOwners(targets.items), retArgs.checkOwners(targets.items)); err != nil {
		return nil, err
	}
	if err := targets.setWithin(c, within, &options); err != nil {
		return nil, err
	}
	if end != nil {
		if err := targets.endAt(end); err != nil {
			return nil, err
		}
		options.Return = true
	}
	options.Args, options.RetArgs = args.items, retArgs.items
	options.Return = options.Return || options.Retval || len(options.RetArgs) > 0
	options.CountOnly = !events
	armed, err := c.Session.Arm(c.Context(), targets.items, options)
	if err != nil {
		return nil, err
	}
	if targets.single {
		return c.newProbe(armed[0]), nil
	}
	return listOf(armed, c.newProbe), nil
}

func intoStack(options *plan.Options) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		wanted, isBool := v.(starlark.Bool)
		options.CallerOnly = v == starlark.String("caller")
		options.Stack = bool(wanted) || options.CallerOnly
		if !isBool && !options.CallerOnly {
			return fmt.Errorf(`got %s, want True, False or "caller"`, v)
		}
		return nil
	})
}

type targetList struct {
	items  []session.Subject
	single bool
}

func (l *targetList) Unpack(v starlark.Value) error {
	_, isList := v.(starlark.Iterable)
	l.single = !isList
	for _, item := range oneOrMany(v) {
		name, isName := item.(starlark.String)
		if byName, isDict := v.(*starlark.Dict); isDict && isName {
			item, _, _ = byName.Get(name)
		}
		symbol, isSymbol := symbolClass().From(item)
		other, isOther := unwrapAs[engine.Subject](item)
		if !isSymbol && !isOther {
			return fmt.Errorf("got %s, want a Symbol or a Tracepoint, as from resolve(FILE, FUNCTION)", item.Type())
		}
		l.items = append(l.items, session.Subject{Symbol: symbol, Other: other, Name: string(name)})
	}
	return nil
}

func oneOrMany(v starlark.Value) []starlark.Value {
	if list, ok := v.(starlark.Iterable); ok {
		return slices.Collect(starlark.Elements(list))
	}
	return []starlark.Value{v}
}

type argList struct {
	items  []plan.Arg
	params []param
}

func (l *argList) Unpack(v starlark.Value) error {
	if dict, ok := v.(*starlark.Dict); ok {
		for key, expression := range dict.Entries() {
			label, ok := starlark.AsString(key)
			if !ok || label == "" {
				return fmt.Errorf("the label %s is not a name", key)
			}
			if err := l.add(label, expression); err != nil {
				return err
			}
		}
		return nil
	}
	for _, expression := range oneOrMany(v) {
		if err := l.add("", expression); err != nil {
			return err
		}
	}
	return nil
}

func (l *argList) add(label string, expression starlark.Value) error {
	arg := plan.Arg{Label: label, Param: -1}
	if p, ok := paramClass().From(expression); ok {
		arg.Param, l.params = p.index, append(l.params, p)
	} else if text, ok := starlark.AsString(expression); ok {
		arg.Expr = text
	} else {
		return fmt.Errorf("got %s, want an expression in a string, or an entry of sym.params", expression.Type())
	}
	if arg.Label == "" {
		arg.Label = arg.Expr
	}
	l.items = append(l.items, arg)
	return nil
}

// checkOwners refuses one function's parameter for another, where its position
// would fetch something else.
func (l *argList) checkOwners(targets []session.Subject) error {
	for _, p := range l.params {
		for _, target := range targets {
			other := target.Symbol
			if other == nil || other.Binary.File.ID != p.symbol.Binary.File.ID || other.Offset != p.symbol.Offset {
				return fmt.Errorf("%s is a parameter of %s alone; arm each function with its own .params",
					p.Param, p.symbol.Spelling())
			}
		}
	}
	return nil
}

func intoReturn(options *plan.Options) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		wanted, isBool := v.(starlark.Bool)
		word, _ := starlark.AsString(v)
		options.KernelReturns, options.ResultOnly = word == "kernel", word == "result"
		if !isBool && !options.KernelReturns && !options.ResultOnly {
			return fmt.Errorf(`got %s, want True, False, "kernel" or "result"`, v)
		}
		options.Return = bool(wanted) || !isBool
		return nil
	})
}

func intoRetval(options *plan.Options) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		switch v := v.(type) {
		case starlark.Bool:
			options.Retval = bool(v)
		case starlark.String:
			options.Retval, options.RetvalType = true, string(v)
		default:
			return fmt.Errorf(`got %s, want True or a type such as "s32"`, v.Type())
		}
		return nil
	})
}

func disarm(c *Call) (starlark.Value, error) {
	var which starlark.Value
	if err := c.Unpack("probe??", &which); err != nil {
		return nil, err
	}
	if which == nil {
		return starlark.None, c.Session.Disarm(c.Session.Probes())
	}
	var chosen []*session.Probe
	for _, item := range oneOrMany(which) {
		if p, ok := probeClass().From(item); ok {
			chosen = append(chosen, p.Probe)
			continue
		}
		name, ok := starlark.AsString(item)
		if !ok {
			return nil, errors.New("disarm() takes a Probe that arm() returned, or its name, not a " + item.Type())
		}
		p, err := c.Session.Find(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, p)
	}
	return starlark.None, c.Session.Disarm(chosen)
}

func probes(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	return listOf(c.Session.Probes(), c.newProbe), nil
}

func findTracepoint(c *Call) (starlark.Value, error) {
	var name string
	if err := c.Unpack("name", &name); err != nil {
		return nil, err
	}
	t, err := c.Session.Inventory.Tracepoint(c.Context(), name)
	if err != nil {
		return nil, err
	}
	return tracepointClass().New(t), nil
}

func tracepoints(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	names, err := c.Session.Inventory.Tracepoints(c.Context())
	return stringList(names), err
}
