package engine

import (
	"probesh/internal/binary/symbols"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/trace"
)

// Probe is something to record, with all that a source needs to arm it.
type Probe struct {
	// Key is set by Engine.Arm.
	Key calls.Key
	// Info describes its events. A source may fill in its labels.
	Info     trace.Probe
	Audience wire.Audience
	Filter   probe.Filter

	// A probe in a program's code has a Plan for a Binary, and Engine.Arm pins that as File.
	// One that was resumed has no Binary.
	Plan   *probe.Plan
	Binary *symbols.Binary
	File   *recorder.File
	// Any other has a Subject.
	Subject Subject
	// TakesStacks says that the Subject records them.
	TakesStacks bool

	// Extends, if set, is the probe whose calls its sites end. It is disarmed with that, and by keep().
	Extends *Probe
	// Tap, if set, takes its hits in place of any window.
	Tap collect.Tap
	// ArmedAt and DisarmedAt bound its time in the kernel. Engine.Arm and Disarm set them.
	ArmedAt, DisarmedAt int64
}

// Subject is something to arm that is not in a program's code, such as a tracepoint. Each source
// defines its own, and knows it by its type. One that can have a filter is also a probe.Typed.
type Subject interface {
	// Names lists the default names for its probe, plainest first. The last tells it from all others.
	Names() []string
	// Literal spells it as a script does.
	Literal() string
	// Prepare applies the options of arm() to a probe, or says which of them makes no sense for it.
	// It sets the probe's Subject.
	Prepare(p *Probe, options plan.Options) error
}

// Everywhere says whether it records every process.
func (p *Probe) Everywhere() bool { return p.Audience == wire.Everyone }

// HasStacks says whether it records stacks of a program's code.
func (p *Probe) HasStacks() bool {
	return p.TakesStacks || p.Plan != nil && p.Plan.Stack != probe.NoStack
}
