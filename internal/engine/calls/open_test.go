package calls

import (
	"slices"
	"testing"

	"probesh/internal/probe"
)

// files has code at every address below 1000.
type files struct{}

func (files) InFile(address uint64) bool { return address < 1000 }
func (files) TID() int32                 { return 1 }

func TestACallCountsOnce(t *testing.T) {
	const entry, exit, sharedExit, reset = 0, 1, 2, 3
	type hit struct {
		site          int
		frame, caller uint64
	}
	for name, c := range map[string]struct {
		repeats bool
		hits    []hit
		want    []bool
	}{
		"a loop passes the entry again": {
			true, []hit{{entry, 8, 1}, {entry, 8, 1}, {exit, 8, 0}, {entry, 8, 1}}, []bool{true, false, true, true},
		},
		"recursion is no loop": {true, []hit{{entry, 16, 1}, {entry, 8, 2}}, []bool{true, true}},
		"another caller shows that an exception ended the call": {
			true, []hit{{entry, 8, 1}, {entry, 8, 2}}, []bool{true, true},
		},
		"a trampoline's address shows nothing": {true, []hit{{entry, 8, 1}, {entry, 8, 5000}}, []bool{true, false}},
		"after the loop, the entry is a new call": {
			true, []hit{{entry, 8, 1}, {reset, 8, 0}, {entry, 8, 1}}, []bool{true, false, true},
		},
		"a shared return counts only for an open call": {
			false, []hit{{sharedExit, 8, 1}, {entry, 8, 1}, {sharedExit, 8, 1}, {sharedExit, 8, 1}},
			[]bool{false, true, true, false},
		},
		"tail calls open one frame twice": {
			false, []hit{{entry, 8, 1}, {entry, 8, 1}, {sharedExit, 8, 1}, {sharedExit, 8, 1}, {sharedExit, 8, 1}},
			[]bool{true, true, true, true, false},
		},
	} {
		rules := Rules(&probe.Plan{Returns: true, Sites: []probe.Site{
			entry: {Role: probe.Entry, Repeats: c.repeats}, exit: {Role: probe.Return},
			sharedExit: {Role: probe.Return, Shared: true}, reset: {Role: probe.Reset},
		}}, false)
		open := Open{}
		var got []bool
		for _, h := range c.hits {
			got = append(got, open.Admit(&rules[h.site], ID{Frame: h.frame}, h.caller, files{}))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyAFilterMakesAPlainCallRemembered(t *testing.T) {
	plan := &probe.Plan{Returns: true, Sites: []probe.Site{{Role: probe.Entry}, {Role: probe.Return}}}
	if rules := Rules(plan, false); rules[0].NeedsOpenCalls() || rules[1].NeedsOpenCalls() {
		t.Errorf("without a filter: %+v", rules)
	}
	if rules := Rules(plan, true); (Open{}).Admit(&rules[1], ID{Frame: 8}, 0, files{}) {
		t.Error("the return of an entry that the filter dropped was admitted")
	}
}
