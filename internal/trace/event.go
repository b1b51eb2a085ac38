// Package trace holds recorded events compactly and answers questions about
// them: counts, spans, frames and verdicts. It does not care whether the events
// came from the kernel, a saved file or text.
//
// A [Builder] takes events and makes a [Trace]. A Trace never changes, but it
// indexes itself on first need, so it is not safe for concurrent use.
package trace

import (
	"fmt"
	"math"
	"path"
)

// Kind is what an event marks.
type Kind uint8

// The kinds of event. Saved files hold these numbers.
const (
	Entry  Kind = iota // a call begins
	Return             // a call ends
	Hit                // a place that is not a function's boundary
)

func (k Kind) String() string {
	return [...]string{Entry: "entry", Return: "return", Hit: "hit"}[k]
}

// Probe describes a source of events. Several may share a name, as when a name
// is armed again with other arguments; queries treat those as one.
type Probe struct {
	Name string
	// Labels name the arguments of its events, in order.
	Labels    []string
	Returns   bool
	HasRetval bool
	Control   bool
	// Unlisted leaves it out of Names while it has no events.
	Unlisted bool
	// File, BuildID, Function and Offset say where it was, if that is known.
	File     string
	BuildID  string
	Function string
	Offset   uint64
}

// What stands for a fact that text traces may leave out.
const (
	NoPID = -1
	NoCPU = math.MaxUint16
)

// Thread is who caused an event. A thread that is renamed is a new Thread.
type Thread struct {
	PID, TID int32
	Comm     string
	// Task identifies a goroutine within its process, or is 0.
	Task uint64
}

// Flow returns the part of t that tells one flow of control from another: its
// goroutine if it has one, and otherwise its thread id. Calls pair within a flow.
func (t Thread) Flow() Thread {
	if t.Task != 0 {
		return Thread{PID: t.PID, Task: t.Task}
	}
	return Thread{TID: t.TID}
}

// Stack is a call stack, innermost frame first.
type Stack struct {
	Frames []StackEntry
	// Truncated says that the outer frames are missing.
	Truncated bool
}

// StackEntry is one frame of a Stack. What is not known is empty.
type StackEntry struct {
	Function, File, Source string
	Offset, Address        uint64
}

// Label names the frame as well as it can: by its function, else by its place in
// its file, else by its address.
func (e StackEntry) Label() string {
	switch {
	case e.Function != "":
		return e.Function
	case e.File != "":
		return fmt.Sprintf("%s+%#x", path.Base(e.File), e.Offset)
	}
	return fmt.Sprintf("%#x", e.Address)
}

// A Builder numbers what it is given in order: probes and threads from 0, and
// stacks from 1, because stack 0 means none.
type (
	// ProbeID numbers a Probe.
	ProbeID uint32
	// ThreadID numbers a Thread.
	ThreadID uint32
	// StackID numbers a Stack.
	StackID uint32
)

// Record is an event in the form that is stored.
type Record struct {
	Time   int64 // in nanoseconds
	Probe  ProbeID
	Kind   Kind
	Thread ThreadID
	CPU    uint16
	// Frame is the same at a call's entry and return. As an int64 it is lower
	// for the calls that this one makes. It is 0 when unknown.
	Frame uint64
	// Values are the arguments. Those of a Return, if any, start with the
	// return value.
	Values []Value
	Stack  StackID
}

// Event is a Record with its numbers looked up.
type Event struct {
	// Index tells the event from the others of its trace.
	Index  int
	Time   int64
	Probe  *Probe
	Kind   Kind
	Thread Thread
	CPU    uint16
	// Args[i] is labelled Probe.Labels[i]. A Return usually has none.
	Args   []Value
	Retval Value
	Stack  *Stack // nil if none was recorded
}

// Window is the time that a Trace covers, and how it came to end.
type Window struct {
	Start, End  int64
	Interrupted bool // by Ctrl-C
	Truncated   bool // by the memory limit
	// Imported marks a trace read from text, which names only the probes that
	// fired: a name that it lacks may have been armed all the same.
	Imported bool
}

// Gap is a time in which events may be missing. No span overlaps one.
type Gap struct {
	From, To int64
	// Lost is how many events are missing. It is 0 for a pause in recording.
	Lost uint64
	// AtLeast says that the true number is unknown, and may be higher.
	AtLeast bool
}

// Seconds spells a time as the kernel does: in seconds, to the microsecond.
func Seconds(nanoseconds int64) string { return fmt.Sprintf("%.6f", float64(nanoseconds)/1e9) }
