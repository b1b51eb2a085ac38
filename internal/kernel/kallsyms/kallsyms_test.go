package kallsyms

import (
	"strings"
	"testing"
)

const sample = `ffff000000002000 t do_poll.constprop.0
ffff000000001000 T schedule
ffff000000001ff0 t __pfx_do_poll
ffff000000002800 D some_data
ffff000000003000 t in_module	[module]
0000000000000000 T hidden
`

func TestAnAddressIsNamedByTheFunctionBeforeIt(t *testing.T) {
	for offset, want := range map[uint64]string{
		0xfff: "", 0x1000: "schedule", 0x1fff: "schedule", 0x2900: "do_poll", 0x3001: "in_module", 0x100000: "",
	} {
		if got := Parse(sample).NameAt(0xffff000000000000 + offset); got != want {
			t.Errorf("%#x is in %q, want %q", offset, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range Parse(text) {
			if s.name == "" || strings.Contains(s.name, "\n") {
				t.Errorf("a function is named %q", s.name)
			}
		}
	})
}
