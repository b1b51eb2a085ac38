package page

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/trace/causes"
	"probesh/internal/ui/console"
)

// details are the values and stacks of the timeline's calls, each stored once.
// Item 0 of Fields and of Stacks is the empty one.
type details struct {
	Fields [][]field `json:"fields"`
	Stacks [][]int   `json:"stacks"`
	Frames []frame   `json:"frames"`

	fieldNumbers map[string]int
	stackNumbers map[*trace.Stack]int
	frameNumbers map[frame]int
	hasSyscalls  bool
}

// field is a label and a value.
type field [2]string

// frame is a line of a stack.
type frame struct {
	Name  name   `json:"name"`
	Place string `json:"place"`
}

func newDetails(functions []*function) details {
	isSyscall := func(f *function) bool { return strings.HasPrefix(f.probe.Function, "raw_syscalls:") }
	return details{
		Fields: [][]field{{}}, Stacks: [][]int{{}}, Frames: []frame{},
		fieldNumbers: map[string]int{}, stackNumbers: map[*trace.Stack]int{nil: 0}, frameNumbers: map[frame]int{},
		hasSyscalls: slices.ContainsFunc(functions, isSyscall),
	}
}

// numberOf returns the place in a table of key's item, which on first sight it makes.
func numberOf[K comparable, V any](numbers map[K]int, table *[]V, key K, create func() V) int {
	number, seen := numbers[key]
	if !seen {
		number = len(*table)
		numbers[key], *table = number, append(*table, create())
	}
	return number
}

func (d *details) fields(list []field) int {
	if len(list) == 0 {
		return 0
	}
	var key strings.Builder
	for _, f := range list {
		key.WriteString(f[0] + "\x00" + f[1] + "\x00") // escaped text has no NUL
	}
	return numberOf(d.fieldNumbers, &d.Fields, key.String(), func() []field { return list })
}

func (d *details) stack(stack *trace.Stack) int {
	return numberOf(d.stackNumbers, &d.Stacks, stack, func() []int {
		numbers := []int{}
		for _, f := range framesOf(stack) {
			numbers = append(numbers, numberOf(d.frameNumbers, &d.Frames, f, func() frame { return f }))
		}
		return numbers
	})
}

// framesOf lists a stack's functions, innermost first.
func framesOf(stack *trace.Stack) []frame {
	var frames []frame
	for _, entry := range stack.Frames {
		for _, line := range entry.Lines() {
			place := line.Source
			switch {
			case line.Inlined:
				place = strings.TrimSuffix("inlined, "+place, ", ")
			case place == "" && entry.Function != "" && entry.File != "":
				place = path.Base(entry.File)
			}
			frames = append(frames, frame{newName(line.Function), console.Escape(place)})
		}
	}
	if stack.Truncated {
		frames = append(frames, frame{newName("[truncated]"), "the outer frames are missing"})
	}
	return frames
}

func (d *details) syscallOf(span *trace.Span) []field {
	if !d.hasSyscalls && span.Profile() == nil { // looking would take a pass over the span's events
		return nil
	}
	longest, found := causes.SyscallOf(span)
	if !found {
		return nil
	}
	return []field{{"system call", fmt.Sprintf("%s, %s", longest.Name, duration(longest.Duration))}}
}

func argumentsOf(e *trace.Event) []field {
	var fields []field
	for i, label := range e.Labels()[:min(len(e.Labels()), len(e.Args))] {
		fields = append(fields, field{console.Escape(label), spell(e.Probe, label, e.Args[i])})
	}
	if e.Probe.Indirect && e.Kind != trace.Return && e.Callee != "" { // a direct call is named after its callee
		fields = append(fields, field{"callee", console.Escape(e.Callee)})
	}
	return fields
}

// returned labels a call's return value.
const returned = "returned"

func resultsOf(span *trace.Span) []field {
	end := &span.Return
	if !end.Probe.HasRetval && end.Retval.Kind() == trace.None {
		return argumentsOf(end)
	}
	return append([]field{{returned, spell(end.Probe, trace.RetvalLabel, end.Retval)}}, argumentsOf(end)...)
}

// spell writes a value as the terminal does.
func spell(probe *trace.Probe, label string, v trace.Value) string {
	const longestString = 4096
	if enum, isNamed := probe.EnumName(label, v); isNamed {
		return console.Escape(enum)
	}
	switch {
	case v.Kind() == trace.None:
		return "None"
	case v.Kind() == trace.Bool && v.Bool():
		return "True"
	case v.Kind() == trace.Bool:
		return "False"
	case v.Kind() == trace.String && len(v.String()) > longestString:
		return strconv.Quote(v.String()[:longestString]) + "…"
	case v.Kind() == trace.String:
		return strconv.Quote(v.String())
	}
	return v.String()
}

// inOneLine writes a call's values for a table: `path="a", flags=0 → 3`.
func inOneLine(args, results []field) string {
	const widest = 200
	join := func(fields []field) string {
		texts := make([]string, len(fields))
		for i, f := range fields {
			texts[i] = strings.TrimPrefix(f[0]+"="+f[1], returned+"=")
		}
		return strings.Join(texts, ", ")
	}
	line := join(args)
	if len(results) > 0 {
		line = strings.TrimSpace(line + " → " + join(results))
	}
	return console.Truncate(line, widest)
}
