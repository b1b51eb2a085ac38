package session

import (
	"fmt"
	"path/filepath"
	"slices"

	"probesh/internal/probe"
	"probesh/internal/schema"
	"probesh/internal/symbols"
	"probesh/internal/trace"
	"probesh/internal/wire"
)

// Target is something to arm: a Symbol or a Tracepoint.
type Target struct {
	Symbol     *symbols.Symbol
	Tracepoint *Tracepoint
	// Plan, if set, is used for the Symbol in place of the one it would be given.
	Plan *probe.Plan
}

// names lists the default names for a target's probe, plainest first.
func (t Target) names() []string {
	if t.Tracepoint != nil {
		return []string{t.Tracepoint.Name, t.Tracepoint.String()}
	}
	spelling := t.Symbol.Spelling()
	return []string{t.Symbol.Name, spelling, spelling + " in " + filepath.Base(t.Symbol.Binary.File.Path)}
}

func (t Target) name() string {
	if t.Tracepoint != nil {
		return t.Tracepoint.Name
	}
	return t.Symbol.Name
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

// chooseNames gives each target a name that is free: the plainest one that no
// other target of the call would take.
func (s *Session) chooseNames(targets []Target, given string) ([]string, error) {
	if given != "" {
		switch {
		case len(targets) > 1:
			return nil, fmt.Errorf("name=%q cannot name %d probes; leave it out, or arm them one at a time", given, len(targets))
		case s.byName[given] != nil:
			return nil, fmt.Errorf("a probe named %q is already armed; choose another name, or disarm(%q) first", given, given)
		}
		return []string{given}, nil
	}
	names, levels := make([]string, len(targets)), make([]int, len(targets))
	for i, target := range targets {
		names[i] = target.name()
	}
	for clashed := true; clashed; {
		clashed = false
		uses := map[string]int{}
		for _, name := range names {
			uses[name]++
		}
		for i, target := range targets {
			holder := s.byName[names[i]]
			if uses[names[i]] == 1 && holder == nil {
				continue
			}
			choices := target.names()
			if levels[i]++; levels[i] == len(choices) || holder != nil && holder.is(target) {
				return nil, fmt.Errorf("%s would be armed twice under one name; disarm() it first, or give this probe a name=", target.name())
			}
			names[i], clashed = choices[levels[i]], true
		}
	}
	return names, nil
}

func (p *Probe) is(target Target) bool {
	if target.Symbol == nil {
		return p.Tracepoint != nil && *p.Tracepoint == *target.Tracepoint
	}
	return p.Info.File == target.Symbol.Binary.File.Path && p.Info.Offset == target.Symbol.Offset
}
