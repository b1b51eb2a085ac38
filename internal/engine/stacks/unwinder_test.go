package stacks

import (
	"encoding/binary"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/testrig"
	"probesh/internal/trace"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// loadBase is where a wholeFile is mapped.
const loadBase = 0x55_0000_0000

// wholeFile is a process that maps one file, all in one piece.
type wholeFile struct{ Mapping }

func (w wholeFile) MappingAt(addr uint64) (Mapping, bool) {
	return w.Mapping, w.Start <= addr && addr < w.End
}

func (wholeFile) DumpPath() string { return "" }

func (wholeFile) ReturnAddress(uint64) (uint64, bool) { return 0, false }

// program is a small compiled program in which main calls middle, and that calls leaf.
type program struct {
	wholeFile
	*Unwinder
	// The entry of leaf, and the return addresses into middle and main.
	leaf, intoMiddle, intoMain uint64
	files                      *withPerfMap
	incomplete                 bool
}

func build(t testing.TB, compiler string, flags ...string) program {
	t.Helper()
	const source = "void leaf(void) {}\nvoid middle(void) { leaf(); }\nint main(void) { middle(); }\n"
	sources := map[string]string{"a.c": source}
	path := testrig.Compile(t, testrig.Fixture{Compiler: compiler, Flags: flags, Sources: sources})
	files := &withPerfMap{}
	library := symbols.NewLibrary(symbols.Options{Files: files})
	resolve := func(name string) *symbols.Symbol {
		sym, err := library.Resolve(path, name, symbols.ResolveOptions{})
		testrig.Must(t, err)
		return sym
	}
	afterCall := func(caller *symbols.Symbol) uint64 {
		f, err := caller.Binary.Code().FunctionAt(caller.Address)
		testrig.Must(t, err)
		return loadBase + caller.Offset + f.Transfers(f.Entry)[0].End() - caller.Address
	}
	leaf := resolve("leaf")
	file := leaf.Binary.File
	mapping := Mapping{Start: loadBase, End: loadBase + uint64(file.ID.Size), Path: path, Inode: file.ID.Inode}
	return program{
		files:     files,
		wholeFile: wholeFile{mapping},
		Unwinder:  newFor(file.Arch, library),
		leaf:      loadBase + leaf.Offset, intoMiddle: afterCall(resolve("middle")), intoMain: afterCall(resolve("main")),
	}
}

func words(values ...uint64) (data []byte) {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint64(data, value)
	}
	return data
}

const sp = 0x7f_0000_0000

// arm64Sample is the state at leaf's entry, with the saved return address signed.
func (p program) arm64Sample(signature uint64) Sample {
	return Sample{PC: p.leaf, Registers: []uint64{sp, sp, p.intoMiddle}, Stack: words(sp+16, p.intoMain|signature)}
}

func (p program) process() Process {
	return Process{AddressSpace: p.wholeFile, PID: 7, Layout: p.Mapping, Complete: !p.incomplete}
}

func (p program) unwind(s Sample) trace.Stack {
	p.Unwind(s, p.process())
	builder := trace.NewBuilder()
	id := p.StoreIn(builder)
	return builder.Finish(trace.Window{}, nil).Tables().Stacks[id-1]
}

func (p program) names(s Sample) (text string, truncated bool) {
	stack := p.unwind(s)
	for _, frame := range stack.Frames {
		text += frame.Function + ";"
	}
	return text, stack.Truncated
}

func TestSignaturesAreStrippedFromReturnAddresses(t *testing.T) {
	for _, tables := range []string{"-funwind-tables", "-fno-unwind-tables"} {
		p := build(t, "aarch64-linux-gnu-gcc", "-mbranch-protection=pac-ret", "-fno-asynchronous-unwind-tables", tables)
		for _, signature := range []uint64{0, 0x002b_0000_0000_0000, 0x002b_a580_0000_0000} {
			if got, truncated := p.names(p.arm64Sample(signature)); got != "leaf;middle;main;" || !truncated {
				t.Errorf("%s, signature %#x: the stack is %q, truncated %v", tables, signature, got, truncated)
			}
		}
	}
}

func TestFramePointersLeadBeyondTheCopy(t *testing.T) {
	p := build(t, "aarch64-linux-gnu-gcc", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
	chain := []uint64{sp + 16, p.intoMiddle, 0, p.intoMain}
	sample := Sample{PC: p.leaf, Registers: append([]uint64{sp, sp, p.intoMiddle}, chain...)}
	if got, _ := p.names(sample); got != "leaf;middle;middle;main;" {
		t.Errorf("the stack is %q", got)
	}
}

func TestAReplacedFileGivesNoNames(t *testing.T) {
	p := build(t, "aarch64-linux-gnu-gcc")
	p.Inode++
	if got, truncated := p.names(p.arm64Sample(0)); got != ";" || !truncated {
		t.Errorf("the stack is %q, truncated %v; want one frame without a name", got, truncated)
	}
}

func FuzzUnwind(f *testing.F) {
	programs := map[bool]program{false: build(f, "x86_64-linux-gnu-gcc"), true: build(f, "aarch64-linux-gnu-gcc")}
	for arm, p := range programs {
		f.Add(arm, p.leaf, uint64(sp+8), words(p.intoMiddle, sp+8, p.intoMain, p.intoMain))
	}
	f.Fuzz(func(t *testing.T, arm bool, pc, fp uint64, top []byte) {
		p := programs[arm]
		sample := Sample{PC: pc, Registers: []uint64{sp, fp, p.intoMiddle}, Stack: top}
		stack := p.unwind(sample)
		if n := len(stack.Frames); n == 0 || n > maxFrames(sample) || stack.Frames[0].Address != pc {
			t.Errorf("from %#x the stack is %+v", pc, stack)
		}
	})
}

// deepSample is the state at leaf's entry if middle had called itself until the stack had so many frames.
func (p program) deepSample(frames int) Sample {
	var top []uint64
	for i := range frames - 3 {
		top = append(top, sp+16*uint64(i+1), p.intoMiddle)
	}
	return Sample{PC: p.leaf, Registers: []uint64{sp, sp, p.intoMiddle}, Stack: words(append(top, 0, p.intoMain)...)}
}

func TestADeepStackIsStoredOnceAndWithoutAllocation(t *testing.T) {
	p := build(t, "aarch64-linux-gnu-gcc")
	builder := trace.NewBuilder()
	deep, shallow, process := p.deepSample(4000), p.deepSample(3), p.process()
	store := func(s Sample) trace.StackID {
		p.Unwind(s, process)
		return p.StoreIn(builder)
	}
	if ids := [...]trace.StackID{store(deep), store(shallow), store(deep)}; ids != [...]trace.StackID{1, 2, 1} {
		t.Errorf("the stacks are numbered %v", ids)
	}
	if n := testing.AllocsPerRun(10, func() { store(deep) }); n != 0 {
		t.Errorf("a known stack takes %v allocations", n)
	}
	frames := builder.Finish(trace.Window{}, nil).Tables().Stacks[0].Frames
	if len(frames) != 4000 || frames[3999].Function != "main" {
		t.Errorf("the stack has %d frames, and ends in %v", len(frames), frames[len(frames)-1])
	}
	if next := p.unwind(shallow); len(next.Frames) != 3 {
		t.Errorf("in the next trace, the stack is %v", next)
	}
}

func BenchmarkUnwindFortyFrames(b *testing.B) {
	p := build(b, "aarch64-linux-gnu-gcc")
	sample, process, builder := p.deepSample(40), p.process(), trace.NewBuilder()
	for b.Loop() {
		p.Unwind(sample, process)
		p.StoreIn(builder)
	}
}

func newFor(arch elffile.Arch, library *symbols.Library) *Unwinder {
	u := New(library)
	u.setArch(arch)
	return u
}
