package code

import (
	"os/exec"
	"strings"
	"testing"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

// gcc's rules hold at every instruction, so the C library is a large set of right answers.
func TestTheWayOutIsWhatGCCDescribes(t *testing.T) {
	for arch, prefix := range compilers {
		path, err := exec.Command(prefix+"gcc", "-print-file-name=libc.so.6").Output()
		testrig.Must(t, err)
		file := open(t, strings.TrimSpace(string(path)))
		described := stripped(file)
		bare := New(file, cfi.New(&elffile.File{}, func() *elffile.File { return nil }), symbolsOf(nil))
		var compared, missing, wrong int
		for _, inst := range someInstructions(t, described) {
			afterCall := inst.Kind.calls()
			addr := map[bool]uint64{true: inst.End(), false: inst.Address}[afterCall]
			want, _ := described.frames.RowAt(inst.Address)
			got, found := bare.WayOutAt(addr, afterCall)
			if found && got.CFA.Register != want.CFA.Register || want.CFA.Expression != "" {
				continue // one goes by the frame pointer
			}
			compared++
			if !found {
				missing++
			} else if got.CFA != want.CFA {
				wrong++
				t.Logf("%s: at %#x the frame is at %+v, not %+v", arch, addr, got.CFA, want.CFA)
			}
		}
		t.Logf("%s: of %d instructions, %d have no way out and %d a wrong one", arch, compared, missing, wrong)
		if compared < 1000 || missing > compared/20 || wrong > compared/500 {
			t.Fail()
		}
	}
}

// someInstructions picks from the exported functions, and leaves out padding, which never runs.
func someInstructions(t *testing.T, p *Program) (picked []Inst) {
	t.Helper()
	table, err := p.file.Dynsym()
	testrig.Must(t, err)
	for i := 0; i < table.Len(); i += 3 {
		f, err := p.FunctionAt(table.At(i).Value)
		for n := i % 11; err == nil && n < min(len(f.Insts), 200); n += 11 {
			if !f.Insts[n].has(padding) {
				picked = append(picked, f.Insts[n])
			}
		}
	}
	return picked
}

func TestAnEpilogueAndAStubAreRead(t *testing.T) {
	s := assemble(t, elffile.ARM64,
		"ends", "bl stub; ldp x29,x30,[sp,16]; add sp,sp,32; ret", "stub", "adrp x16,ends; ldr x17,[x16]; br x17")
	ends := s.at(t, "ends")
	if _, ok := s.EpilogueAt(ends); ok {
		t.Error("a call is taken for part of an epilogue")
	}
	saved := cfi.Rule{Kind: cfi.AtOffset, Operand: -8}
	for addr, want := range map[uint64]struct {
		size int64
		link cfi.Rule
	}{ends + 4: {32, saved}, ends + 8: {size: 32}, ends + 12: {}, s.at(t, "stub") + 4: {}} {
		if got, ok := s.WayOutAt(addr, false); !ok || got.CFA.Offset != want.size || got.Rules[x30] != want.link {
			t.Errorf("at %#x the frame has %d bytes, and the link is %+v", addr, got.CFA.Offset, got.Rules[x30])
		}
	}
}
