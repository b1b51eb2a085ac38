// Package note holds the warnings and doubts of a run as data, so that the terminal,
// the JSON, the page and a saved recording can all have the same ones.
package note

import "slices"

// Code names a kind of note, for programs to test. docs/answers.md lists them.
type Code string

// The codes that more than one package uses.
const (
	// Warning is for a script's warn() that gives no code.
	Warning     Code = "warning"
	Lookup      Code = "lookup"
	Arming      Code = "arming"
	LostEvents  Code = "lost_events"
	MemoryLimit Code = "memory_limit"
	Paused      Code = "paused"
	NoEvents    Code = "no_events"
	Void        Code = "void"
	Overhead    Code = "overhead"
	OthersPay   Code = "others_pay"
	Untimed     Code = "untimed"
	Unsure      Code = "unsure"
	// Unseen says that a process ran other code than was armed, and Replaced that one could.
	Unseen   Code = "unseen"
	Replaced Code = "replaced"
	// MissedAllocator says that a program had an allocator which was not armed.
	MissedAllocator Code = "missed_allocator"
	TooMany         Code = "too_many_notes"
)

// Note is a reason not to take a result at face value.
type Note struct {
	Code Code
	Text string
}

// IsGrave reports whether the note can make figures wrong, and does not just qualify them.
func (n Note) IsGrave() bool {
	return slices.Contains([]Code{
		LostEvents, MemoryLimit, Void, Unsure, MissedAllocator, "lost_profile", "keeper_died", "undecoded", "flawed_run",
	}, n.Code)
}

// mostNotes bounds a List, which a run of days keeps adding to.
const mostNotes = 1000

// List is notes in the order that they were raised, each once.
type List []Note

// With returns the list with those of more that it lacks. The list itself does not change.
func (l List) With(more ...Note) List {
	l = slices.Clip(l)
	for _, n := range more {
		if len(l) >= mostNotes {
			n = Note{TooMany, "there were over 1,000 notes, and the later ones are left out"}
		}
		if !slices.Contains(l, n) {
			l = append(l, n)
		}
	}
	return l
}

// Has reports whether a note has the code.
func (l List) Has(code Code) bool {
	return slices.ContainsFunc(l, func(n Note) bool { return n.Code == code })
}

// Without returns the notes that have none of the codes.
func (l List) Without(codes ...Code) List {
	return slices.DeleteFunc(slices.Clone(l), func(n Note) bool { return slices.Contains(codes, n.Code) })
}
