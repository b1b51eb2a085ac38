package session

import (
	"fmt"
	"path/filepath"
)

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
