package stacks

import (
	"strings"
	"testing"
	"time"

	"probesh/internal/binary/machine"
)

// withPerfMap is this machine's files, with one text as every process's perf map.
type withPerfMap struct {
	machine.Local
	text string
}

func (f *withPerfMap) PerfMap(_ int32, offset int64) ([]byte, error) {
	rest := f.text[offset:]
	return []byte(rest[:min(len(rest), machine.MaxPerfMapRead)]), nil
}

// throughGenerated is the state at leaf's entry if main had called it through the code at addr.
func (p program) throughGenerated(addr, framePointer uint64) Sample {
	return Sample{PC: p.leaf, Registers: []uint64{sp, framePointer, addr}, Stack: words(0, p.intoMain)}
}

func TestGeneratedCode(t *testing.T) {
	const listed, unlisted, trampoline = 0x7000_0010, 0x7100_0010, 0x7200_0000
	for _, c := range []struct {
		about      string
		addr, fp   uint64
		incomplete bool
		want       string
	}{
		{"named", listed, sp, false, "leaf;JS:*run a.js:1;main;"},
		{"signed", listed | 0x2b<<48, sp, false, "leaf;JS:*run a.js:1;main;"},
		{"named, without a frame pointer", listed, 5, false, "leaf;JS:*run a.js:1;"},
		{"nameless", unlisted, sp, false, "leaf;;main;"},
		{"nameless, and leading nowhere", unlisted, 5, false, "leaf;"},
		{"perhaps in a library that was missed", unlisted, sp, true, "leaf;"},
		{"another tracer's return probe", trampoline, sp, false, "leaf;"},
	} {
		p := build(t, "aarch64-linux-gnu-gcc")
		p.files.text, p.incomplete = "70000000 10 JS:*run a.js:1\n70000010 10 next\n", c.incomplete
		if got, _ := p.names(p.throughGenerated(c.addr, c.fp)); got != c.want {
			t.Errorf("%s: the stack is %q, want %q", c.about, got, c.want)
		}
	}
}

func TestAPerfMapIsFollowedAsItGrows(t *testing.T) {
	filler := strings.Repeat("1 1 filler\n", 200_000)
	files := &withPerfMap{text: filler + "not a line\n\n0x100 0x10  first one\r\n200 10 sec"}
	m := &perfMap{looked: map[uint64]lookup{}}
	expect := func(addr uint64, want string) {
		t.Helper()
		if got := m.nameAt(files, addr); got != want {
			t.Errorf("%#x is in %q, want %q", addr, got, want)
		}
	}
	expect(0x10f, "first one")
	expect(0x110, "")
	expect(0x200, "")
	files.text += "ond\n108 4 in its place\n"
	expect(0x201, "second")
	m.staleAt = time.Time{}
	expect(0x200, "second")
	expect(0x108, "in its place")
	expect(0x10f, "first one")
}

func FuzzPerfMap(f *testing.F) {
	f.Add("100 10 name\nffffffffffffffff 2 wraps\n", uint64(0x100))
	f.Fuzz(func(t *testing.T, text string, addr uint64) {
		m := &perfMap{looked: map[uint64]lookup{}}
		if name := m.nameAt(&withPerfMap{text: text}, addr); !strings.Contains(text, name) || strings.Contains(name, "\n") {
			t.Errorf("%#x is in %q", addr, name)
		}
	})
}
