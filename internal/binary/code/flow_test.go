package code

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

// sample is a compiled file, with its functions by name.
type sample struct {
	*Program
	functions map[string]Range
}

func build(t testing.TB, fixture testrig.Fixture) sample {
	t.Helper()
	file := open(t, testrig.Compile(t, fixture))
	table, err := file.Symtab()
	testrig.Must(t, err)
	s := sample{functions: map[string]Range{}}
	for i := range table.Len() {
		if sym := table.At(i); sym.Type == elf.STT_FUNC && sym.Defined() {
			s.functions[table.Name(i)] = Range{sym.Value, sym.Value + sym.Size}
		}
	}
	s.Program = New(file, cfi.New(file, func() *elffile.File { return nil }), symbolsOf(s.functions))
	return s
}

func symbolsOf(functions map[string]Range) PartsFunc {
	return func(addr uint64) []Range {
		for _, bounds := range functions {
			if bounds.Contains(addr) {
				return []Range{bounds}
			}
		}
		return nil
	}
}

func (s sample) at(t testing.TB, name string) uint64 {
	t.Helper()
	bounds, ok := s.functions[name]
	if !ok {
		t.Fatalf("the fixture has no function %s", name)
	}
	return bounds.Start
}

// exits sums up how a function ends, in sorted words.
func (s sample) exits(t *testing.T, name string) string {
	t.Helper()
	exits, err := s.Exits(s.at(t, name))
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, exit := range exits {
		word := "ret"
		if exit.Followed {
			word = "followed"
		} else if exit.Kind != Return {
			word = "leave:" + exit.Callee.Name
		}
		if exit.Shared {
			word = "shared-" + word
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

func flowLibrary(t testing.TB, command string) sample {
	words := strings.Fields(command)
	flags := append([]string{"-shared", "-fPIC", "-nostdlib"}, words[1:]...)
	return build(t, testrig.Fixture{Compiler: words[0], Flags: flags, Files: []string{"testdata/flow.c"}})
}

// forEachBuild runs check on testdata/flow.c as each compiler optimises it.
func forEachBuild(t *testing.T, check func(*testing.T, sample), more ...string) {
	for _, command := range append([]string{
		"x86_64-linux-gnu-gcc -O2",
		"x86_64-linux-gnu-gcc -O2 -fcf-protection=full -fno-plt -fno-omit-frame-pointer",
		"aarch64-linux-gnu-gcc -O2 -mbranch-protection=standard",
		"clang --target=x86_64-linux-gnu -O2 -fuse-ld=lld -fsemantic-interposition",
		"clang --target=aarch64-linux-gnu -O2 -fuse-ld=lld -fsemantic-interposition",
	}, more...) {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			check(t, flowLibrary(t, command))
		})
	}
}

func TestExits(t *testing.T) {
	forEachBuild(t, func(t *testing.T, s sample) {
		for name, want := range map[string]string{
			"calls_back":         "ret",
			"jumps_to_leaf":      "shared-ret",
			"jumps_to_exported":  "followed shared-ret",
			"jumps_to_strcmp":    "leave:strcmp",
			"jumps_to_sleep":     "leave:usleep",
			"jumps_elsewhere":    "leave:elsewhere",
			"jumps_back":         "leave:",
			"jumps_by_table":     "leave:",
			"never_returns":      "",
			"switches":           "ret",
			"switches_and_jumps": "leave:",
			"interprets":         "ret",
		} {
			if got := s.exits(t, name); got != want {
				t.Errorf("%s ends in %q, want %q", name, got, want)
			}
		}
	})
}

var unoptimised = []string{"x86_64-linux-gnu-gcc -O0", "aarch64-linux-gnu-gcc -O0"}

func TestResolverTargets(t *testing.T) {
	forEachBuild(t, func(t *testing.T, s sample) {
		choices := map[string][]string{"pick": {"wide", "narrow", "portable"}, "look_up": {"wide", "narrow"}}
		for resolver, variants := range choices {
			var want []uint64
			for _, name := range variants {
				want = append(want, s.at(t, name))
			}
			slices.Sort(want)
			if got, err := s.ResolverTargets(s.at(t, resolver)); !slices.Equal(got, want) {
				t.Errorf("%s chooses among %#x (%v), want %#x", resolver, got, err, want)
			}
		}
	}, unoptimised...)
}

// assemble builds a library with a function for each name and body.
func assemble(t *testing.T, arch elffile.Arch, namesAndBodies ...string) sample {
	var text strings.Builder
	for pair := range slices.Chunk(namesAndBodies, 2) {
		fmt.Fprintf(&text, ".type %[1]s,%%function\n%[1]s: %[2]s\n.size %[1]s,.-%[1]s\n", pair[0], pair[1])
	}
	return build(t, testrig.Fixture{
		Compiler: compilers[arch] + "gcc",
		Flags:    []string{"-shared", "-nostdlib"},
		Sources:  map[string]string{"a.s": text.String()},
	})
}

func TestAssemblyIsFollowedOrRefused(t *testing.T) {
	x86 := assemble(t, elffile.AMD64,
		"runs_on", "inc %edi",
		"ends", "ret",
		"branches_out", "test %edi,%edi; jne strlen@PLT; ret",
		"skips_lock", "je 1f; lock; 1: incl (%rdi); ret",
		"holds_data", "xor %eax,%eax; jmp ends; .byte 0xc3",
		"jumps_to_garbled", "jmp garbled",
		"garbled", ".byte 0x06; ret",
		"overlaps", "jmp 1f+1; 1: mov $0xc3,%eax; ret")
	arm := assemble(t, elffile.ARM64, "holds_literal", "bl 2f; ldr w0,1f; 2: ret; 1: .word 0x14001000",
		"has_veneer", "b veneer; back: ret", "veneer", "ldr w0,[x0]; b back")
	for _, c := range []struct {
		sample
		name, want string
	}{
		{x86, "runs_on", "shared-ret"},
		{x86, "branches_out", "ret shared-leave:strlen"},
		{x86, "skips_lock", "ret"},
		{x86, "holds_data", "shared-ret"},
		{x86, "jumps_to_garbled", "leave:"},
		{x86, "garbled", fmt.Sprintf("the instruction at address %#x cannot be decoded", x86.at(t, "garbled"))},
		{x86, "overlaps", fmt.Sprintf("the jump at address %#x lands inside an instruction", x86.at(t, "overlaps"))},
		{arm, "holds_literal", "ret"},
		{arm, "has_veneer", "ret"},
	} {
		if got := c.exits(t, c.name); got != c.want {
			t.Errorf("%s ends in %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCodeWithoutBoundsIsFollowed(t *testing.T) {
	for body, want := range map[string]string{
		"je 2f; ret; 2: call abort@PLT; .byte 0x06":   "shared-ret",
		"je strlen@PLT; call *%rdi; .byte 0,0,0; ret": "shared-leave:strlen",
		"2: dec %edi; jne 2b; jmp *%rsi":              "shared-leave:",
		"je 2f+1; 2: mov $0xc3,%eax; ret":             "leave:",
	} {
		s := build(t, testrig.Fixture{
			Compiler: compilers[elffile.AMD64] + "gcc", Flags: []string{"-shared", "-nostdlib"},
			Sources: map[string]string{"a.s": ".type f,@function; f: jmp 1f; .size f,.-f; 1: " + body + "\n"},
		})
		if got := s.exits(t, "f"); got != want {
			t.Errorf("%s ends in %q, want %q", body, got, want)
		}
	}
}

func TestCallsThatEndInAFunction(t *testing.T) {
	const source = `
#define APART __attribute__((noipa))
int elsewhere(int), (*volatile pointer)(int);
APART int exported(int n) { return elsewhere(n); }
APART static int forwards(int n) { return exported(n + 1); }
int direct(int n) { return exported(n) + 1; }
int indirect(int n) { return forwards(n) + 1; }
int by_pointer(int n) { return pointer(n) + 1; }`
	for _, command := range []string{"x86_64-linux-gnu-gcc", "x86_64-linux-gnu-gcc -fno-plt", "aarch64-linux-gnu-gcc"} {
		words := strings.Fields(command + " -O2 -shared -fPIC -nostdlib")
		s := build(t, testrig.Fixture{Compiler: words[0], Flags: words[1:], Sources: map[string]string{"a.c": source}})
		check := func(what string, calls []Caller, want ...string) {
			var hosts, wanted []uint64
			for _, call := range calls {
				hosts = append(hosts, call.In.Entry)
			}
			for _, name := range want {
				wanted = append(wanted, s.at(t, name))
			}
			if slices.Sort(hosts); !slices.Equal(hosts, slices.Sorted(slices.Values(wanted))) {
				t.Errorf("%s: %s is called in %#x, want %v at %#x", command, what, hosts, want, wanted)
			}
		}
		own, _ := s.CallsEndingIn([]uint64{s.at(t, "exported")}, nil, 64)
		check("exported", own, "direct", "indirect")
		imported, _ := s.CallsEndingIn(nil, []string{"elsewhere"}, 64)
		check("elsewhere", imported, "direct", "indirect")
		check("a pointer", s.PointerCalls(), "by_pointer")
		if _, ok := s.CallsEndingIn(nil, []string{"elsewhere"}, 1); ok {
			t.Errorf("%s: two calls fit a limit of one", command)
		}
	}
}

func TestInLoop(t *testing.T) {
	s := assemble(t, elffile.AMD64,
		"from_start", "1: dec %edi; jne 1b; ret",
		"later", "nop; nop; 1: dec %edi; jne 1b; ret",
		"by_table", "nop; 1: dec %edi; jmp *%rsi; nop; inc %eax; jmp 1b; ret")
	for name, want := range map[string][]bool{
		"from_start": {true, true, false},
		"later":      {false, false, true, true, false},
		"by_table":   {false, true, true},
	} {
		f, err := s.FunctionAt(s.at(t, name))
		testrig.Must(t, err)
		for i := range want {
			if got := f.InLoop(f.Insts[i].Address); got != want[i] {
				t.Errorf("instruction %d of %s is in a loop: %v", i, name, got)
			}
		}
	}
}

func TestInstructionsThatTheKernelCannotProbe(t *testing.T) {
	for arch, cases := range map[elffile.Arch]map[string]trait{
		elffile.AMD64: {
			"lock incl (%rdi)": refused, "notrack jmp *%rax": refused, "mov %fs:0,%rax": 0, "endbr64": 0,
			"vpbroadcastb %esi,%ymm16": misread, "vpcmpeqb (%rdi),%ymm0,%ymm1": misread, "vpor %xmm1,%xmm2,%xmm3": misread,
			"vmovd %xmm0,%eax": misread | clobbers, "shlx %edi,%esi,%eax": 0, "vaddps %ymm0,%ymm1,%ymm2": 0,
		},
		elffile.ARM64: {
			"ldxr w1,[x0]": refused, "ldar w1,[x0]": 0, "ldr x0,.+64": refused, "svc 0": refused,
			"mrs x0,tpidr_el0": 0, "hint 25": 0,
		},
	} {
		var source []string
		for text := range cases {
			source = append(source, fmt.Sprintf("f%d", len(source)), text)
		}
		s := assemble(t, arch, source...)
		for pair := range slices.Chunk(source, 2) {
			inst, err := s.InstAt(s.at(t, pair[0]))
			if got := inst.traits & (refused | misread | clobbers); err != nil || got != cases[pair[1]] {
				t.Errorf("%s has the traits %b (%v), want %b", pair[1], got, err, cases[pair[1]])
			}
		}
	}
}

func TestLinkageOfALargeGoFrame(t *testing.T) {
	const body = "sub x20,sp,4000; stp x29,x30,[x20,-8]; mov sp,x20; sub x29,sp,8; blr x0; ret"
	s := assemble(t, elffile.ARM64, "roomy", body)
	f, err := s.FunctionAt(s.at(t, "roomy"))
	testrig.Must(t, err)
	for i, want := range map[int]Linkage{0: Untouched, 4: Linked, 5: Untouched} {
		if got := f.LinkageAt(f.Insts[i].Address); got != want {
			t.Errorf("the linkage at instruction %d is %d, want %d", i, got, want)
		}
	}
}
