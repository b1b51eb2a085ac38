package trace

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// Group is the calls of one probe that share a value.
type Group struct {
	Key   Value
	Calls *Trace
}

// subset is the rows and spans of a Group.
type subset struct {
	of    *group
	rows  []uint32
	pairs []pair
	// key and label are what its calls share.
	key   Value
	label string
}

func (s *subset) selected(sel Selection) *subset {
	if sel.named && sel.name != s.of.name {
		return &subset{}
	}
	return s
}

// GroupKey returns what the calls share, if the trace is a Group's.
func (t *Trace) GroupKey() (key Value, label string, isGroup bool) {
	if t.subset == nil {
		return Value{}, "", false
	}
	return t.subset.key, t.subset.label, true
}

// Group sorts a probe's calls by a label or one of traits, most calls first. Each
// call's entry and return stay together. A call that lacks the value, as one that
// never returned lacks a return value, has the key None. The groups share the
// trace's memory, so their spans still know their parents and children.
//
// What mask, if not nil, matches in a string becomes "?", so that strings that
// differ only there share a group.
func (t *Trace) Group(name, by string, mask *regexp.Regexp) ([]Group, error) {
	g := t.store.byName[name]
	if g == nil {
		return nil, nil
	}
	keyOf, err := t.store.keyFunc(g, by)
	if err != nil {
		return nil, err
	}
	var subsets []*subset
	byKey := map[Value]*subset{}
	t.eachCall(name, func(call pair) {
		key := keyOf(t.store, call)
		if mask != nil && key.kind == String {
			key = StringValue(mask.ReplaceAllLiteralString(key.text, "?"))
		}
		s := byKey[key.canonical()]
		if s == nil {
			s = &subset{of: g, key: key, label: by}
			byKey[key.canonical()], subsets = s, append(subsets, s)
		}
		s.rows = append(s.rows, call.entry)
		if call.end != 0 {
			s.rows, s.pairs = append(s.rows, call.end), append(s.pairs, call)
		}
	})
	calls := func(s *subset) int { return len(s.rows) - len(s.pairs) }
	slices.SortStableFunc(subsets, func(a, b *subset) int { return cmp.Compare(calls(b), calls(a)) })
	groups := make([]Group, len(subsets))
	for i, s := range subsets {
		slices.Sort(s.rows)
		part := *t
		part.subset = s
		groups[i] = Group{s.key, &part}
	}
	return groups, nil
}

// eachCall visits a probe's spans and its other entries and hits, in the order
// that they began. One that has no return has an end of 0.
func (t *Trace) eachCall(name string, visit func(pair)) {
	spans, events := t.Spans(Named(name)).pairs, t.Events(Named(name))
	for len(spans) > 0 && int(spans[0].entry) < t.first { // these began in an earlier window
		visit(spans[0])
		spans = spans[1:]
	}
	for i := range events.Len() {
		row := uint32(events.row(i))
		if len(spans) > 0 && spans[0].entry == row {
			visit(spans[0])
			spans = spans[1:]
		} else if t.store.rows.source(int(row)).kind() != Return {
			visit(pair{entry: row})
		}
	}
}

// canonical makes equal numbers equal Values, whatever their kinds or bits.
func (v Value) canonical() Value {
	switch {
	case (v.kind == Uint || v.kind == Pointer) && v.bits <= math.MaxInt64:
		return IntValue(v.Int())
	case v.kind == Pointer:
		return UintValue(v.bits)
	case v.kind == Float && math.IsNaN(v.Float()):
		return FloatValue(math.NaN())
	case v.kind == Float && v.Float() == float64(int64(v.Float())):
		return IntValue(int64(v.Float()))
	}
	return v
}

type keyFunc func(*store, pair) Value

// traits are what calls can be grouped by, beside their labels.
func traits() map[string]func(entry *Event) Value {
	known := func(n int64, isKnown bool) Value {
		if !isKnown {
			return Value{}
		}
		return IntValue(n)
	}
	return map[string]func(*Event) Value{
		"comm":      func(e *Event) Value { return StringValue(e.Thread.Comm) },
		"pid":       func(e *Event) Value { return known(int64(e.Thread.PID), e.Thread.PID != NoPID) },
		"tid":       func(e *Event) Value { return IntValue(int64(e.Thread.TID)) },
		"cpu":       func(e *Event) Value { return known(int64(e.CPU), e.CPU != NoCPU) },
		"goroutine": func(e *Event) Value { return known(int64(e.Thread.Goroutine), e.Thread.Goroutine != 0) },
		"caller":    callerOf,
		"callee":    calleeOf,
	}
}

func callerOf(e *Event) Value {
	if e.Stack == nil || len(e.Stack.Frames) < 2 {
		return Value{}
	}
	return StringValue(e.Stack.Frames[1].Label())
}

func calleeOf(e *Event) Value {
	if e.Callee == "" {
		return Value{}
	}
	return StringValue(e.Callee)
}

// keyFunc returns how to read what by names, or says why the probe cannot have it.
func (s *store) keyFunc(g *group, by string) (keyFunc, error) {
	var labels, retLabels []string
	hasRetval := false
	for id, p := range s.probes {
		if s.groupOf[id] == g {
			labels, retLabels = append(labels, p.Labels...), append(retLabels, p.RetLabels...)
			hasRetval = hasRetval || p.HasRetval
		}
	}
	labelled := func(e *Event) Value { return e.Arg(by) }
	trait := traits()[by]
	switch {
	case s.probes[g.latest].CountOnly:
		return nil, fmt.Errorf("the calls of %s were only counted; arm it without events = False", g.name)
	case slices.Contains(labels, by):
		return atEntry(labelled), nil
	case slices.Contains(retLabels, by):
		return atReturn(labelled), nil
	case by == "retval" && !hasRetval:
		return nil, fmt.Errorf("the return values of %s were not recorded; arm it with retval = True", g.name)
	case by == "retval":
		return atReturn(func(e *Event) Value { return e.Retval }), nil
	case by == "caller" && g.calls > 0 && len(s.stacks) == 0:
		return nil, fmt.Errorf(`the callers of %s were not recorded; arm it with stack = "caller"`, g.name)
	case trait != nil:
		return atEntry(trait), nil
	}
	choices := slices.Concat(labels, retLabels, []string{"retval"}, slices.Sorted(maps.Keys(traits())))
	return nil, fmt.Errorf("%s recorded nothing labelled %q; group by one of %s", g.name, by, strings.Join(choices, ", "))
}

func atEntry(read func(*Event) Value) keyFunc {
	var e Event // reused, so that reading a call allocates less
	return func(s *store, call pair) Value {
		e = s.event(int(call.entry))
		return read(&e)
	}
}

func atReturn(read func(*Event) Value) keyFunc {
	var e Event
	return func(s *store, call pair) Value {
		if call.end == 0 {
			return Value{}
		}
		e = s.event(int(call.end))
		return read(&e)
	}
}
