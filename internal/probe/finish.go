package probe

import "slices"

// Finish is what the shell does to the values of each record before it stores them.
// It is the same for every engine, and none of it goes to the keeper.
//
// Some steps need more numbers than were asked for. Those helpers are recorded like
// any value, after the others, under the label "", and are then dropped.
type Finish struct {
	// Args applies to the values of an Entry or Hit site. Returns applies to those
	// of a Return site, of which the first is its Retval.
	Args, Returns []Step `json:",omitempty"`
	// TypeNames has the names of a Go program's types, by their hashes.
	TypeNames map[uint32]string `json:",omitempty"`
	// CalleeHelpers is how many of the last helpers of an entry say where a call through
	// a pointer goes. One is the address itself. More are an index, and then the first
	// entries of the table of functions that it is for.
	CalleeHelpers int `json:",omitempty"`
	// Goroutines says that each Frame.Task is a goroutine's id.
	Goroutines bool `json:",omitempty"`
}

// Step changes one value of a record.
type Step struct {
	Op StepOp
	// At is the value's position. Helpers is that of the first of those that it needs, if any.
	At, Helpers int
}

// StepOp is what a Step does.
type StepOp uint8

// The steps.
const (
	// CountElements turns the address of a list's end into its length. The helpers
	// are the address of its start, and the size of an element.
	CountElements StepOp = iota
	// CheckBound makes a value absent unless the first helper, an index, is below
	// the second, a length.
	CheckBound
	// NameType turns the hash of a Go type into its name.
	NameType
	// DoubtSign changes nothing. The value has no known type and is read as 64 bits,
	// so the user is warned if it looks like a negative number of 32.
	DoubtSign
	// Choose puts the second helper in the value's place if the first is 0.
	Choose
)

// Shown returns the labels of the values that were asked for, without the helpers.
func Shown(labels []string) []string {
	if first := slices.Index(labels, ""); first >= 0 {
		return labels[:first:first]
	}
	return labels
}

// changes reports whether the value that the kernel sees of a subject is not the final one.
func (f *Finish) changes(subject Subject) bool {
	steps, at := f.Args, subject.Index
	if subject.Source == Result {
		steps, at = f.Returns, 0
	}
	return slices.ContainsFunc(steps, func(s Step) bool { return s.At == at && s.Op != DoubtSign })
}
