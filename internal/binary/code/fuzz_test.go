package code

import (
	"os"
	"slices"
	"testing"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

// FuzzFunction puts arbitrary bytes in the place of a function, and asks
// everything of them. No guard covers the analyses, so a panic shows.
func FuzzFunction(f *testing.F) {
	const room = 256
	images := map[bool][]byte{}
	starts := map[bool]uint64{}
	for arch, prefix := range compilers {
		s := flowLibrary(f, prefix+"gcc -O2")
		image, err := os.ReadFile(s.file.Path)
		testrig.Must(f, err)
		arm := arch == elffile.ARM64
		images[arm], starts[arm] = image, s.at(f, "leaf")
		for _, name := range []string{"calls_leaf", "switches_and_jumps", "interprets", "pick"} {
			text, err := s.file.Bytes(s.at(f, name), s.functions[name].End-s.at(f, name))
			testrig.Must(f, err)
			f.Add(text, arm)
		}
	}
	f.Fuzz(func(t *testing.T, text []byte, arm bool) {
		image := slices.Clone(images[arm])
		file, err := elffile.Parse("fuzzed", image)
		testrig.Must(t, err)
		offset, _ := file.OffsetOf(starts[arm])
		bounds := Range{starts[arm], starts[arm] + uint64(copy(image[offset:offset+room], text))}
		program := New(file, cfi.New(file, func() *elffile.File { return nil }), symbolsOf(map[string]Range{"f": bounds}))
		askEverything(t, program, bounds.Start)
	})
}

func askEverything(t *testing.T, program *Program, entry uint64) {
	_, _ = program.ResolverTargets(entry)
	exits, _ := program.Exits(entry)
	program.CallsEndingIn([]uint64{entry}, nil, 8)
	f, err := program.FunctionAt(entry)
	if err != nil {
		return
	}
	if _, exact := f.Index(f.AfterStackCheck()); !exact && f.Contains(f.AfterStackCheck()) {
		t.Errorf("the stack check ends inside an instruction, at %#x", f.AfterStackCheck())
	}
	for _, exit := range exits {
		if _, exact := f.Index(exit.Address); !exact && !exit.Shared {
			t.Errorf("the exit at %#x is inside an instruction", exit.Address)
		}
	}
	for _, inst := range f.Insts {
		f.InLoop(inst.Address)
		f.LinkageAt(inst.Address)
		program.EpilogueAt(inst.Address)
		f.ReturnPointOf(inst, false)
		f.LaterEntry(inst.Address)
		f.EarlyEnds(inst)
	}
	program.WayOutAt(entry, false)
}
