// Package schema lays probes out as kernel events. Disabling an event takes the
// kernel some 40 ms however many sites it has, so all sites that record the
// same fields share one, and a constant field tells them apart.
//
// A kept session stores these types as JSON, so fields are only ever added.
package schema

import (
	"probesh/internal/engine/calls"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
)

// Spec is a probe, ready to be laid out.
type Spec struct {
	Key      calls.Key
	File     wire.FileID
	Plan     *probe.Plan
	Audience wire.Audience
	Filter   probe.Filter
	// Fields are those to record of a tracepoint, which has no File or Plan.
	Fields []string
	// StringBytes is where the user wants strings cut, or 0.
	StringBytes int `json:",omitempty"`
}

// Event is a kernel event, with the meaning of its records.
type Event struct {
	wire.Event
	// Slots parallels Sites. A tracepoint has one.
	Slots []Slot
	// Format is filled in once the kernel has defined the event.
	Format tracefs.Format
}

// The fields that a uprobe event has besides the user's values.
const (
	SiteField    = "_site" // an index into Slots; absent if there is only one
	FrameField   = "_frame"
	TaskField    = "_task"
	TopField     = "_top"
	CallerField  = "_caller" // the return address, unless a return probe has replaced it
	FlagsField   = "_flags"
	AddressField = "__probe_ip"
	// The fields of a stack are numbered from 0.
	RegisterField = "_reg"
	StackField    = "_stack"
)

// Slot is the meaning of the records of one site.
type Slot struct {
	Probe calls.Key
	// Site is the index of the site in the probe's plan.
	Site int
	calls.Rule
	// Filter is a condition that the kernel cannot test, so that the decoder must.
	Filter      *probe.Condition `json:",omitempty"`
	Use         Use
	When        probe.FlagStates `json:",omitempty"`
	FrameOffset int64            `json:",omitempty"`
	Values      []Value          `json:",omitempty"`
}

// Use is what becomes of a site's records.
type Use uint8

// The uses of a site.
const (
	// Whole records are events.
	Whole Use = iota
	// Preferred and Spare are found only in a session that the first release kept, which
	// armed a site with strings twice. The Preferred record is an event. The Spare one has
	// no strings, comes second, and is an event only if the first is missing.
	Preferred
	Spare
	// Silent records only end a call, and Note records only tell its caller.
	Silent
	Note
)

// Value says how to read one of the user's values.
type Value struct {
	// Field is empty if the site has no such value.
	Field string
	Type  probe.Type
	// Length is the field that says how many of a string's bytes count, if any does.
	Length string `json:",omitempty"`
	// SignedLength says that the length can be negative, and the string is then absent.
	SignedLength bool `json:",omitempty"`
	// A string is copied into Room bytes from its Field on, and is cut after Limit.
	Room, Limit int `json:",omitempty"`
	// Preceding is the field that holds the memory before a string, which lies
	// Displacement bytes from the first of its Pointers.
	Preceding    string `json:",omitempty"`
	Displacement int64  `json:",omitempty"`
	// Pointers are the fields of the pointers that were followed to reach it.
	Pointers []string `json:",omitempty"`
}

// Counts says whether the kernel's hit count for the site is one of calls.
func (s *Slot) Counts() bool { return s.Role.Counts() && (s.Use == Whole || s.Use == Preferred) }
