package recipe

import (
	"encoding/json"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

func validSet() *Set {
	number := probe.Fetch{Value: probe.InRegister(5).LoadAt(8), Type: probe.Type{Size: 4}}
	positive := &probe.Condition{Op: probe.Greater, Subject: probe.Subject{Source: probe.Argument}}
	return &Set{
		Recipes: []Recipe{{Values: []probe.Fetch{number}, Filter: positive}},
		Sites:   []Site{{}}, Probes: 1, Limits: Limits{StringBytes: 1, StackKB: 1}, BufferKB: 1,
	}
}

func TestAMalformedSetIsRefused(t *testing.T) {
	if err := validSet().Validate(elffile.AMD64); err != nil {
		t.Fatalf("the set that the others are made from is refused too: %v", err)
	}
	for want, change := range map[string]func(*Set, *Recipe){
		"belongs to no probe": func(s *Set, _ *Recipe) { s.Sites[0].Recipe = 1 },
		"too many sites":      func(s *Set, _ *Recipe) { s.FirstSite = MaxSites },
		"stack_kb=0":          func(s *Set, _ *Recipe) { s.Limits.StackKB = 0 },
		"has no register":     func(_ *Set, r *Recipe) { r.Caller = probe.InRegister(40) },
		"lacks a part":        func(_ *Set, r *Recipe) { r.Values[0].Value.Of = nil },
		"there is no type":    func(_ *Set, r *Recipe) { r.Values[0].Type.Size = 64 },
		"kept from the entry": func(_ *Set, r *Recipe) { r.Values[0].Value.Of.Op = probe.OpSaved },
		"can keep at most":    func(_ *Set, r *Recipe) { r.Memo, r.SaveCount = Save, 2 },
		"does not fit":        func(_ *Set, r *Recipe) { r.Filter.Subject.Index = 1 },
		"fit the site":        func(_ *Set, r *Recipe) { r.Filter.Against.Kind = probe.TextLiteral },
	} {
		s := validSet()
		change(s, &s.Recipes[0])
		if err := s.Validate(elffile.AMD64); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

// FuzzSet checks that whatever the keeper is sent is refused or can be laid out.
func FuzzSet(f *testing.F) {
	seed, _ := json.Marshal(validSet())
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Set
		if json.Unmarshal(data, &s) != nil || s.Validate(elffile.ARM64) != nil {
			return
		}
		for i := range s.Recipes {
			if size := s.Recipes[i].Layout(elffile.ARM64).Size; size%WordSize != 0 || size > 2048 {
				t.Errorf("%s has a record of %d bytes", data, size)
			}
		}
	})
}

func TestTalliesComeBackInOrder(t *testing.T) {
	want := []Tally{{}, {Strangers: 1 << 60, Filtered: 1, Passed: 300}}
	rest := Tallies{}.Append(want[0]).Append(want[1])
	for _, tally := range append(want, Tally{}) {
		var got Tally
		if got, rest = rest.Cut(); got != tally {
			t.Errorf("got %v, want %v", got, tally)
		}
	}
}
