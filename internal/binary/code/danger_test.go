package code

import (
	"strings"
	"testing"

	"probesh/internal/testrig"
)

func TestEvidence(t *testing.T) {
	wanted := map[string]Dangers{
		"NONE": 0, "CANCELS": Cancelling,
		"CONTEXTS": Switching, "BOOST": Switching, "ASSEMBLY": Switching, "REGISTER": Switching, "SHIFTS": Switching,
		"IN_DATA": ReadingCaller, "IN_CODE": ReadingCaller, "OWN_READER": ReadingCaller,
	}
	for _, command := range []string{
		"x86_64-linux-gnu-gcc -O0",
		"x86_64-linux-gnu-gcc -O2 -fno-plt -fstack-clash-protection",
		"aarch64-linux-gnu-gcc -O0",
		"aarch64-linux-gnu-gcc -O2 -fno-plt -mbranch-protection=standard",
		"clang -O2",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(command)
			for macro, want := range wanted {
				flags := append([]string{"-shared", "-fPIC", "-nostdlib", "-D" + macro}, words[1:]...)
				s := build(t, testrig.Fixture{Compiler: words[0], Flags: flags, Files: []string{"testdata/dangers.c"}})
				for danger := range AllDangers.Each() {
					if got := s.Evidence(danger); (got != "") != (danger == want) {
						t.Errorf("with %s, the evidence of danger %d is %q", macro, danger, got)
					}
				}
			}
		})
	}
}

func TestRetpolinesEndAsWhatTheyStandFor(t *testing.T) {
	for _, command := range []string{
		"x86_64-linux-gnu-gcc -O2 -mindirect-branch=thunk -mfunction-return=thunk",
		"x86_64-linux-gnu-gcc -O2 -mindirect-branch=thunk-inline -mfunction-return=thunk-inline",
		"clang --target=x86_64-linux-gnu -O2 -mretpoline -fuse-ld=lld -Wl,-z,retpolineplt",
	} {
		s := flowLibrary(t, command)
		for name, want := range map[string]string{
			"leaf": "ret", "calls_back": "ret", "jumps_back": "leave:", "jumps_to_strcmp": "await:strcmp",
		} {
			if got := s.exits(t, name); got != want {
				t.Errorf("%s: %s ends in %q, want %q", command, name, got, want)
			}
		}
		if s.Harmless(s.at(t, "calls_back")) || !s.Harmless(s.at(t, "leaf")) {
			t.Errorf("%s: only leaf should be harmless", command)
		}
	}
}
