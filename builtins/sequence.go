package builtins

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"probesh/internal/ui/render"
)

// sequence is a read-only list that makes its items on demand, so that one of
// millions costs nothing until it is read. A slice of one is as cheap.
type sequence struct {
	typeName string
	len      int
	item     func(int) starlark.Value
	// nanoseconds, for a sequence of durations, gives an item without boxing it.
	nanoseconds func(int) int64
}

var (
	_ starlark.Sliceable  = (*sequence)(nil)
	_ starlark.Sequence   = (*sequence)(nil)
	_ starlark.Container  = (*sequence)(nil)
	_ starlark.HasBinary  = (*sequence)(nil)
	_ starlark.Comparable = (*sequence)(nil)
)

// sequenceOf returns a sequence of the n values of a class that at makes.
func sequenceOf[T any](typeName string, class *Class[T], n int, at func(int) T) *sequence {
	return &sequence{typeName: typeName, len: n, item: func(i int) starlark.Value { return class.New(at(i)) }}
}

func durationSequence(n int, at func(int) int64) *sequence {
	item := func(i int) starlark.Value { return starlark.MakeInt64(at(i)) }
	return &sequence{typeName: "Durations", len: n, item: item, nanoseconds: at}
}

// durationsIn reads v without boxing, if it is a sequence of durations.
func durationsIn(v starlark.Value) (n int, nanoseconds func(int) int64, ok bool) {
	s, ok := v.(*sequence)
	if !ok || s.nanoseconds == nil {
		return 0, nil, false
	}
	return s.len, s.nanoseconds, true
}

func (s *sequence) Type() string               { return s.typeName }
func (s *sequence) Freeze()                    {}
func (s *sequence) Truth() starlark.Bool       { return s.len > 0 }
func (s *sequence) Hash() (uint32, error)      { return 0, fmt.Errorf("unhashable type: %s", s.typeName) }
func (s *sequence) Len() int                   { return s.len }
func (s *sequence) Index(i int) starlark.Value { return s.item(i) }
func (s *sequence) Iterate() starlark.Iterator { return &sequenceIterator{sequence: s} }

// String spells the sequence as a list, but stops short of flooding the screen.
func (s *sequence) String() string {
	const most = 100
	var items []string
	for i := range min(s.len, most) {
		items = append(items, s.item(i).String())
	}
	if s.len > most {
		items = append(items, "… and "+render.Count(s.len-most)+" more")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (s *sequence) Slice(start, end, step int) starlark.Value {
	n := 0
	if step > 0 && end > start {
		n = (end-start-1)/step + 1
	} else if step < 0 && end < start {
		n = (end-start+1)/step + 1
	}
	if s.nanoseconds != nil {
		return durationSequence(n, func(i int) int64 { return s.nanoseconds(start + i*step) })
	}
	return &sequence{typeName: s.typeName, len: n, item: func(i int) starlark.Value { return s.item(start + i*step) }}
}

func (s *sequence) Has(wanted starlark.Value) (bool, error) {
	for i := range s.len {
		if equal, err := starlark.Equal(s.item(i), wanted); equal || err != nil {
			return equal, err
		}
	}
	return false, nil
}

// Binary makes a list of a sequence plus a list or another sequence.
func (s *sequence) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	rest, ok := other.(starlark.Sequence)
	if _, ordered := other.(starlark.Indexable); op != syntax.PLUS || !ok || !ordered {
		return nil, nil //nolint:nilnil // This is how Starlark is told of no such operation.
	}
	first := starlark.Sequence(s)
	if side == starlark.Right {
		first, rest = rest, first
	}
	return starlark.NewList(slices.AppendSeq(slices.Collect(starlark.Elements(first)), starlark.Elements(rest))), nil
}

func (s *sequence) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, fmt.Errorf("%s values have no order; compare their items", s.typeName)
	}
	t, equal := other.(starlark.Indexable)
	equal = equal && t.Len() == s.len
	for i := 0; equal && i < s.len; i++ {
		var err error
		equal, err = starlark.EqualDepth(s.item(i), t.Index(i), depth-1)
		if err != nil {
			return false, err
		}
	}
	return equal == (op == syntax.EQL), nil
}

// Show implements Shower.
func (s *sequence) Show(screen *Screen) {
	if s.len == 0 {
		screen.Line("[]")
	} else if first, ok := s.item(0).(tabular); ok {
		screen.Table(first.columns(), s.len, func(i int) []string { return s.item(i).(tabular).row() })
	} else {
		screen.Table([]string{"duration"}, s.len, func(i int) []string { return []string{spellDuration(s.nanoseconds(i))} })
	}
}

func spellDuration(nanoseconds int64) string { return render.Duration(float64(nanoseconds)) }

type sequenceIterator struct {
	*sequence
	next int
}

func (it *sequenceIterator) Done() {}

func (it *sequenceIterator) Next(item *starlark.Value) bool {
	if it.next == it.len {
		return false
	}
	*item = it.item(it.next)
	it.next++
	return true
}
