package probe

import (
	"errors"
	"fmt"
	"iter"
)

// Filter is a condition that a hit must meet to be recorded. The zero Filter lets all pass.
type Filter struct {
	// Text is what the user wrote, for messages.
	Text string     `json:",omitempty"`
	Root *Condition `json:",omitempty"`
}

// Test is what a Condition does.
type Test uint8

// The first three tests apply to Condition.Of, and the others compare its Subject with a Literal.
const (
	And Test = iota
	Or
	Not
	Equal
	Unequal
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	SharesBits // the two have a bit in common
	Matches    // takes a pattern of package glob
)

var testSigns = [...]string{"&&", "||", "!", "==", "!=", "<", "<=", ">", ">=", "&", "~"}

func (t Test) String() string { return testSigns[t] }

// Condition is a node of a filter's tree.
type Condition struct {
	Op      Test
	Of      []*Condition `json:",omitempty"`
	Subject Subject      `json:",omitzero"`
	Against Literal      `json:",omitzero"`
}

// SubjectKind is where a comparison finds its subject.
type SubjectKind uint8

// The sources of a subject.
const (
	// Field is a field of a tracepoint, or one that the kernel gives every event,
	// such as comm, cpu and common_pid.
	Field    SubjectKind = iota
	Argument             // one of the probe's labelled values
	Result               // the probe's retval
)

// Subject is the value that a comparison tests.
type Subject struct {
	Source SubjectKind `json:",omitempty"`
	// Name is that of a Field, and Index the position of an Argument's label.
	Name  string `json:",omitempty"`
	Index int    `json:",omitempty"`
	// View is how a tracepoint's pointer is to be taken.
	View View `json:",omitempty"`
}

// View is a suffix to a subject's name.
type View uint8

// The views of a subject.
const (
	AsIs         View = iota
	AsUserString      // .ustring: it points to text in the process
	AsFunction        // .function: it points into a function of the kernel
)

var viewSuffixes = [...]string{"", ".ustring", ".function"}

func (v View) String() string { return viewSuffixes[v] }

// LiteralKind is the kind of a constant in a filter.
type LiteralKind uint8

// The kinds of literal.
const (
	NumberLiteral   LiteralKind = iota // Number, which is not negative
	NegativeLiteral                    // Number, in two's complement
	TextLiteral
	FunctionLiteral // Text names a function of the kernel
	CPUsLiteral     // Text lists CPUs, as in 0,2-3
)

// Literal is the constant of a comparison.
type Literal struct {
	Kind   LiteralKind `json:",omitempty"`
	Number uint64      `json:",omitempty"`
	Text   string      `json:",omitempty"`
}

// RetvalLabel is what a filter calls the result.
const RetvalLabel = "retval"

// Comparisons yields the leaves of a condition, which may be nil.
func (c *Condition) Comparisons() iter.Seq[*Condition] {
	return func(yield func(*Condition) bool) { c.walk(yield) }
}

func (c *Condition) walk(yield func(*Condition) bool) bool {
	if c == nil {
		return true
	}
	for _, part := range c.Of {
		if !part.walk(yield) {
			return false
		}
	}
	return c.Op <= Not || yield(c)
}

// Tests reports whether any comparison has a subject from source.
func (c *Condition) Tests(source SubjectKind) bool {
	for comparison := range c.Comparisons() {
		if comparison.Subject.Source == source {
			return true
		}
	}
	return false
}

// WithSubjects returns a copy of a condition, which may be nil, with each subject replaced.
func (c *Condition) WithSubjects(replace func(Subject) Subject) *Condition {
	if c == nil {
		return nil
	}
	changed := Condition{Op: c.Op, Against: c.Against}
	for _, part := range c.Of {
		changed.Of = append(changed.Of, part.WithSubjects(replace))
	}
	if c.Op > Not {
		changed.Subject = replace(c.Subject)
	}
	return &changed
}

// OnFields returns a copy in which every subject is a Field. An Argument takes
// its name from fields, and the Result is called retval.
func (c *Condition) OnFields(fields []string) *Condition {
	return c.WithSubjects(func(s Subject) Subject {
		switch s.Source {
		case Argument:
			return Subject{Name: fields[s.Index], View: s.View}
		case Result:
			return Subject{Name: RetvalLabel, View: s.View}
		}
		return s
	})
}

// OnReturns reports whether the filter is applied as calls return. Otherwise it
// is applied at entries and hits.
func (f Filter) OnReturns() bool { return f.Root.Tests(Result) }

// OnEntries reports whether there is a filter, and it is applied at entries and hits.
func (f Filter) OnEntries() bool { return f.Root != nil && !f.OnReturns() }

// Check says why the filter cannot be applied to a plan.
func (f Filter) Check(plan *Plan) error {
	if f.OnReturns() && f.Root.Tests(Argument) {
		return errors.New("a filter cannot test both retval and an argument, which the kernel sees at different times; " +
			"filter on one, and test the other on the spans")
	}
	for comparison := range f.Root.Comparisons() {
		if err := plan.checkSubject(comparison.Subject); err != nil {
			return err
		}
	}
	for _, site := range plan.Sites {
		if site.Repeats && f.OnReturns() {
			return errors.New("this function begins with a loop, and needs all of its returns to count its calls; " +
				"test retval on the spans instead")
		}
	}
	return nil
}

func (p *Plan) checkSubject(subject Subject) error {
	label := RetvalLabel
	switch {
	case subject.Source == Argument && subject.Index >= len(p.Labels):
		return fmt.Errorf("the filter tests value %d of %d", subject.Index, len(p.Labels))
	case subject.Source == Argument:
		label = p.Labels[subject.Index]
	case subject.Source == Result && len(p.FetchesOf(subject)) == 0:
		return errors.New("the filter tests retval, which is not recorded; add retval=True")
	}
	if subject.Source != Field && p.Finish.changes(subject) {
		return fmt.Errorf("the kernel cannot filter on %s, which is worked out afterwards; "+
			"test it on the events instead", label)
	}
	for _, fetch := range p.FetchesOf(subject) {
		if why := unfilterable(fetch); why != "" {
			return fmt.Errorf("the kernel cannot filter on %s, %s; test it on the events instead", label, why)
		}
	}
	return nil
}

// FetchesOf returns how each site that has a subject reads it.
func (p *Plan) FetchesOf(subject Subject) (fetches []Fetch) {
	for _, site := range p.Sites {
		switch {
		case subject.Source == Argument && site.Role.Counts():
			fetches = append(fetches, site.Args[subject.Index])
		case subject.Source == Result && site.Retval != nil && site.Retval.Value != nil:
			fetches = append(fetches, *site.Retval)
		}
	}
	return fetches
}

func unfilterable(fetch Fetch) string {
	switch {
	case fetch.Value == nil:
		return "which some of the function's entries do not have"
	case fetch.Length != nil:
		return "a string with no NUL at its end"
	case fetch.Type.Kind == Float:
		return "which is a float"
	case fetch.Type.Kind == Signed && fetch.Type.Bits != 0:
		return "a signed bit field, which it would take as unsigned"
	}
	return ""
}
