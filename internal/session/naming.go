package session

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
)

// names lists the default names for a subject's probe, plainest first.
func (t Subject) names() []string {
	if t.Name != "" {
		return []string{t.Name}
	}
	if t.Other != nil {
		return t.Other.Names()
	}
	spelling := t.Symbol.Spelling()
	return []string{t.Symbol.Name, spelling, spelling + " in " + filepath.Base(t.Symbol.Binary.File.Path)}
}

func (t Subject) name() string {
	if t.Other != nil {
		return t.Other.Names()[0]
	}
	return t.Symbol.Name
}

func nameTaken(name string) error {
	return fmt.Errorf("a probe named %q is already armed; choose another name, or disarm(%[1]q) first", name)
}

// chooseNames gives each subject a name that is free: the plainest one that no
// other subject of the call would take.
func chooseNames(subjects []Subject, given string, taken map[string]*Probe) ([]string, error) {
	if given != "" {
		switch {
		case len(subjects) > 1:
			return nil, fmt.Errorf("name=%q cannot name %d probes; leave it out, or arm them one at a time",
				given, len(subjects))
		case taken[given] != nil:
			return nil, nameTaken(given)
		}
		return []string{given}, nil
	}
	names, levels := make([]string, len(subjects)), make([]int, len(subjects))
	for i, subject := range subjects {
		names[i] = cmp.Or(subject.Name, subject.name())
		if subject.Name != "" && taken[subject.Name] != nil {
			return nil, nameTaken(subject.Name)
		}
	}
	for clashed := true; clashed; {
		clashed = false
		uses := map[string]int{}
		for _, name := range names {
			uses[name]++
		}
		for i, subject := range subjects {
			holder := taken[names[i]]
			if uses[names[i]] == 1 && holder == nil {
				continue
			}
			choices := subject.names()
			levels[i]++
			if levels[i] == len(choices) || holder != nil && holder.is(subject) {
				return nil, fmt.Errorf("%s would be armed twice under one name; "+
					"disarm() it first, or give this probe a name=", subject.name())
			}
			names[i], clashed = choices[levels[i]], true
		}
	}
	return names, nil
}

func (p *Probe) is(subject Subject) bool {
	if subject.Symbol == nil {
		return p.Subject != nil && slices.Equal(p.Subject.Names(), subject.Other.Names())
	}
	if p.Symbol != nil && (p.Symbol.Call != nil) != (subject.Symbol.Call != nil) {
		return false // a function's first instruction may be a call of its namesake
	}
	return p.Info.File == subject.Symbol.Binary.File.Path && p.Info.Offset == subject.Symbol.Offset
}
