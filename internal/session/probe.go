package session

import (
	"slices"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// Target is something to arm: a Symbol or a Tracepoint.
type Target struct {
	Symbol     *symbols.Symbol
	Tracepoint *Tracepoint
	// Plan, if set, is used for the Symbol in place of the one it would be given.
	Plan *probe.Plan
}

// Probe is an armed target. Its exported fields never change.
type Probe struct {
	Info trace.Probe
	// Symbol is nil for a tracepoint, and in a resumed session.
	Symbol     *symbols.Symbol `json:"-"`
	Tracepoint *Tracepoint     `json:",omitempty"`
	Spec       schema.Spec

	file  *file
	batch *batch // nil unless it is in the kernel
	// armedAt and disarmedAt bound its time in the kernel; they are 0 until then.
	armedAt, disarmedAt int64
	// exposed says that, since the last read, it has been given something to
	// trace. If not, and it is disarmed, its silence is not worth a word.
	exposed   bool
	forgotten bool
	tally     tally
}

// Everywhere says whether it records every process.
func (p *Probe) Everywhere() bool { return p.Spec.Audience == wire.Everyone }

// Offsets lists the file offsets at which it records calls or hits.
func (p *Probe) Offsets() []uint64 {
	var offsets []uint64
	if p.Spec.Plan != nil {
		for _, site := range p.Spec.Plan.Sites {
			if site.Role.Counts() {
				offsets = append(offsets, site.Offset)
			}
		}
	}
	return offsets
}

// Probes lists the armed probes, in the order of arming.
func (s *Session) Probes() []*Probe {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.probes)
}

// Armed says whether a probe has yet to be disarmed.
func (s *Session) Armed(p *Probe) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !p.forgotten
}
