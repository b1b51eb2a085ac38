package session

import (
	"slices"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
)

// Subject is something to arm: a Symbol in a program's code, or some Other.
type Subject struct {
	Symbol *symbols.Symbol
	Other  engine.Subject
	// Name, if set, is its probe's.
	Name string
	// Plan, if set, is used for the Symbol in place of the one it would be given.
	Plan *probe.Plan
}

// Probe is an armed subject. What describes it never changes.
type Probe struct {
	*engine.Probe
	// Symbol is nil for any other subject, and in a resumed session.
	Symbol *symbols.Symbol

	// options are what its Plan was built from, unless the subject came with one.
	options plan.Options

	state  probeState
	counts runCounts
	// within is the probe whose calls it explains, if it is optional; see optional.go.
	within  *Probe
	account hitAccount
	// ends has the role of each of its return points, and of the sites that it was given later.
	ends        map[place]probe.Role
	toldUntimed bool
}

// probeState is where a probe is in its life.
type probeState uint8

const (
	// idle is armed, and has been given nothing to trace since the last read.
	idle probeState = iota
	// tracing is armed, and has been.
	tracing
	// disarmedIdle was disarmed while idle, so its silence is not worth a word.
	disarmedIdle
	disarmed
	// orphaned was disarmed by the death of the keeper, which took its counts with it.
	orphaned
)

func (s probeState) isArmed() bool { return s == idle || s == tracing }

func setStates(probes []*Probe, state probeState) {
	for _, p := range probes {
		p.state = state
	}
}

// Offsets lists the file offsets at which it records calls or hits.
func (p *Probe) Offsets() []uint64 {
	if p.Plan == nil {
		return nil
	}
	var offsets []uint64
	for _, site := range p.Plan.Sites {
		if site.Role.Counts() {
			offsets = append(offsets, site.Offset)
		}
	}
	return offsets
}

// hasBreakpoints says whether it is in a file's code at this moment.
func (p *Probe) hasBreakpoints() bool { return p.File != nil && p.ArmedAt != 0 && p.DisarmedAt == 0 }

// forEngine returns the parts of probes that an engine knows.
func forEngine(probes []*Probe) []*engine.Probe {
	parts := make([]*engine.Probe, len(probes))
	for i, p := range probes {
		parts[i] = p.Probe
	}
	return parts
}

// Probes lists the armed probes, in the order of arming.
func (s *Session) Probes() []*Probe {
	defer s.lock.hold()()
	return slices.Clone(s.probes)
}

// Armed says whether a probe has yet to be disarmed.
func (s *Session) Armed(p *Probe) bool {
	defer s.lock.hold()()
	return p.state.isArmed()
}
