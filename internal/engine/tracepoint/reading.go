package tracepoint

import (
	"strings"

	"probesh/internal/engine/collect"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// reading is how a BPF program reads a tracepoint's record.
type reading struct {
	subject *Subject
	// values begin with one for each of the subject's Fields. The elements of arrays follow,
	// and the fields that only the filter tests.
	values []probe.Fetch
	// lists has, for each field that is an array of numbers, the values that are its elements.
	lists  map[int][2]int
	filter *probe.Condition
	// isPossible is false if only ftrace can read one of the fields.
	isPossible bool
}

func newReading(subject *Subject, filter probe.Filter) *reading {
	r := &reading{subject: subject, lists: map[int][2]int{}, isPossible: true}
	for _, name := range subject.Fields {
		field, _ := subject.Format.Field(name)
		r.add(field)
	}
	for i, name := range subject.Fields {
		if field, _ := subject.Format.Field(name); field.Storage == tracefs.Array && r.values[i].Type.Kind != probe.String {
			r.addElements(i, field)
		}
	}
	r.filter = filter.Root.WithSubjects(func(tested probe.Subject) probe.Subject {
		field, ok := subject.fieldOf(tested)
		if !ok || tested.Source != probe.Field || isCommon(field) {
			return tested
		}
		return probe.Subject{Source: probe.Argument, Index: r.add(field)}
	})
	r.isPossible = r.isPossible && len(r.values) <= probe.MaxValues
	return r
}

var record = &probe.Operand{Op: probe.OpRecord}

// add reads a field, or its first element, and returns the index of that value.
func (r *reading) add(field tracefs.Field) int {
	fetch := probe.Fetch{Value: record.LoadAt(int64(field.Offset)), Type: TypeOf(field)}
	isElsewhere := field.Storage == tracefs.DataLoc || field.Storage == tracefs.RelLoc
	switch {
	case isCommon(field), fetch.Type.Validate() != nil, isElsewhere && fetch.Type.Kind != probe.String:
		r.isPossible = false
	case isElsewhere && r.subject.Group == "syscalls":
		fetch = r.userText(field)
	case isElsewhere:
		text := &probe.Operand{Op: probe.OpSum, Of: record, Index: fetch.Value, IndexType: probe.Type{Size: 2}, Scale: 1}
		if field.Storage == tracefs.RelLoc {
			text.Number = int64(field.Offset + field.Size)
		}
		fetch.Value = text.LoadAt(0)
	}
	r.values = append(r.values, fetch)
	return len(r.values) - 1
}

// userText reads a field such as __filename_val, which the kernel fills in only for ftrace and
// perf: the text that an argument of a system call points to.
func (r *reading) userText(field tracefs.Field) probe.Fetch {
	format := r.subject.Format
	pointer, known := format.Field(strings.TrimSuffix(strings.TrimPrefix(field.Name, "__"), "_val"))
	r.isPossible = r.isPossible && known
	fetch := probe.Fetch{Value: record.LoadAt(int64(pointer.Offset)).LoadAt(0), Type: TypeOf(field)}
	for _, name := range []string{"count", "len"} {
		if length, ok := format.Field(name); ok && length.Offset == pointer.Offset+pointer.Size {
			fetch.Length = &probe.Fetch{Value: record.LoadAt(int64(length.Offset)), Type: TypeOf(length)}
		}
	}
	return fetch
}

func (r *reading) addElements(index int, array tracefs.Field) {
	r.isPossible = r.isPossible && array.Count > 0
	r.lists[index] = [2]int{len(r.values), len(r.values) + array.Count}
	for i := range array.Count {
		element := array
		element.Offset += i * array.Size / array.Count
		r.add(element)
	}
}

// joinLists turns a hit's values into one for each of the subject's Fields.
func (r *reading) joinLists(_ *collect.Intake, hit *collect.Hit) bool {
	for index, elements := range r.lists {
		hit.Values[index] = List(hit.Values[elements[0]:elements[1]])
	}
	hit.Values = hit.Values[:len(r.subject.Fields)]
	return true
}

// List spells a tracepoint's array of numbers, for which there is no kind of value.
func List(elements []trace.Value) trace.Value {
	items := make([]string, len(elements))
	for i, element := range elements {
		items[i] = element.String()
	}
	return trace.StringValue("[" + strings.Join(items, ", ") + "]")
}
