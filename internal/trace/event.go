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
	"slices"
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
	// Goroutine is the id that Go's runtime gave it, or 0 if that is not known.
	Goroutine uint64
}

// Flow returns the part of t that tells one flow of control from another: its
// goroutine if it has one, and otherwise its thread id. Calls pair within a flow.
func (t Thread) Flow() Thread {
	if t.Task != 0 {
		return Thread{PID: t.PID, Task: t.Task}
	}
	return Thread{TID: t.TID}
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
	// Values parallel the probe's Labels, and if the probe is Indirect, one more
	// follows them: the callee's name. A Return's values, if it has any, are the
	// return value (None if it was not asked for) and then one for each of RetLabels.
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
	// Args[i] is labelled Labels()[i]. A Return usually has none.
	Args   []Value
	Retval Value
	Stack  *Stack // nil if none was recorded
	// Callee names where a call site's call went, or is empty.
	Callee string
}

// Labels returns the labels of the event's Args. Text does not tell a return's
// labels from an entry's, so without RetLabels a return shares the entry's.
func (e *Event) Labels() []string {
	if e.Kind == Return && len(e.Probe.RetLabels) > 0 {
		return e.Probe.RetLabels
	}
	return e.Probe.Labels
}

// Arg returns the value that has a label, or None.
func (e *Event) Arg(label string) Value {
	if i := slices.Index(e.Labels(), label); i >= 0 && i < len(e.Args) {
		return e.Args[i]
	}
	return Value{}
}

// Seconds spells a time as the kernel does: in seconds, to the microsecond.
func Seconds(nanoseconds int64) string { return fmt.Sprintf("%.6f", float64(nanoseconds)/1e9) }
