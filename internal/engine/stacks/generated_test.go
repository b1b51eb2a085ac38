package stacks

import (
	"testing"

	"probesh/internal/binary/jit"
	"probesh/internal/binary/machine"
)

// withPerfMap is this machine's files, with some functions in every process's perf map.
type withPerfMap struct {
	machine.Local
	functions []jit.Function
}

func (f *withPerfMap) GeneratedNames(r machine.NamesRequest) (jit.Batch, error) {
	if r.Format != jit.PerfMap {
		return jit.Batch{}, nil
	}
	return jit.Batch{Functions: f.functions[r.From.Offset:], Next: jit.Cursor{Offset: int64(len(f.functions))}}, nil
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
		{"named", listed, sp, false, "leaf;run;main;"},
		{"signed", listed | 0x2b<<48, sp, false, "leaf;run;main;"},
		{"named, without a frame pointer", listed, 5, false, "leaf;run;"},
		{"nameless", unlisted, sp, false, "leaf;;main;"},
		{"nameless, and leading nowhere", unlisted, 5, false, "leaf;"},
		{"perhaps in a library that was missed", unlisted, sp, true, "leaf;"},
		{"another tracer's return probe", trampoline, sp, false, "leaf;"},
	} {
		p := build(t, "aarch64-linux-gnu-gcc")
		p.incomplete = c.incomplete
		p.files.functions = []jit.Function{
			{Start: listed - 16, Size: 16, Name: "JS:*run a.js:1"}, {Start: listed, Size: 16, Name: "next"},
		}
		if got, _ := p.names(p.throughGenerated(c.addr, c.fp)); got != c.want {
			t.Errorf("%s: the stack is %q, want %q", c.about, got, c.want)
		}
	}
}

func TestTheKernelsCopyOfAProbedInstructionIsNotGeneratedCode(t *testing.T) {
	p := build(t, "aarch64-linux-gnu-gcc")
	for pc, want := range map[uint64]string{0x7fff_ffff_e080: "[probe];main;", 0xffff_ffff_f004: "[probe];main;",
		0x7f00_0000_e080: ";main;"} {
		sample := p.throughGenerated(0, sp)
		sample.PC = pc
		if got, _ := p.names(sample); got != want {
			t.Errorf("the stack at %#x is %q, want %q", pc, got, want)
		}
	}
}

func TestANameThatIsWrittenLateIsFound(t *testing.T) {
	const addr = 0x7000_0010
	p := build(t, "aarch64-linux-gnu-gcc")
	p.Unwind(p.throughGenerated(addr, sp), p.process())
	chain := p.Shared()
	p.files.functions = []jit.Function{{Start: addr - 16, Size: 16, Name: "late"}}
	if got := chain.Named().Frames[1].Function; got != "late" {
		t.Errorf("the frame is named %q", got)
	}
}
