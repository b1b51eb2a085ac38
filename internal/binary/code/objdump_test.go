package code

import (
	"bufio"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// compilers builds for each architecture, on a machine of either.
var compilers = map[elffile.Arch]string{elffile.AMD64: "x86_64-linux-gnu-", elffile.ARM64: "aarch64-linux-gnu-"}

func open(t testing.TB, path string) *elffile.File {
	t.Helper()
	file, err := elffile.Open(path)
	testrig.Must(t, err)
	t.Cleanup(file.Close)
	return file
}

// stripped returns the code of a file as if it had no symbols.
func stripped(file *elffile.File) *Program {
	return New(file, cfi.New(file, func() *elffile.File { return nil }), symbolsOf(nil))
}

// listed is an instruction as objdump prints it.
type listed struct {
	addr, target uint64
	kind         Kind
	waits        bool // objdump joins fwait to the next instruction
}

func parseListed(line string) (listed, bool) {
	address, text, _ := strings.Cut(line, ":\t")
	addr, err := strconv.ParseUint(strings.TrimSpace(address), 16, 64)
	text, _, _ = strings.Cut(text, " <")
	text, _, _ = strings.Cut(text, "//")
	words := strings.Fields(text)
	for len(words) > 1 && among(words[0], "bnd repz notrack data16 rex.W addr32 cs ds") {
		words = words[1:]
	}
	if err != nil || len(words) == 0 {
		return listed{}, false
	}
	inst := listed{addr: addr, kind: kindOf(words), waits: among(words[0], "fstcw fstsw fstenv fsave fclex finit")}
	if inst.kind == Jump || inst.kind == Branch || inst.kind == Call {
		inst.target, _ = strconv.ParseUint(strings.TrimPrefix(words[len(words)-1], "0x"), 16, 64)
	}
	return inst, true
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

func kindOf(words []string) Kind {
	name, indirect := words[0], len(words) > 1 && strings.HasPrefix(words[1], "*")
	switch {
	case name == "ret", name == "retaa", name == "retab":
		return Return
	case name == "br", name == "jmp" && indirect:
		return IndirectJump
	case name == "blr", name == "call" && indirect:
		return IndirectCall
	case name == "b", name == "jmp":
		return Jump
	case name == "bl", name == "call":
		return Call
	case name[0] == 'j', strings.HasPrefix(name, "b."), strings.HasPrefix(name, "loop"),
		among(name, "cbz cbnz tbz tbnz xbegin"):
		return Branch
	case among(name, "ud1 ud2 int3 hlt brk udf"):
		return Trap
	}
	return Plain
}

// tally counts what was compared with objdump.
type tally struct{ functions, undecodable, instructions, returns, wrong int }

// compareWithObjdump decodes every function that has call frame information.
func compareWithObjdump(t *testing.T, path string) tally {
	file := open(t, path)
	cmd := exec.Command(compilers[file.Arch]+"objdump", "-dz", "--no-show-raw-insn", "-j", ".text", path)
	out, err := cmd.StdoutPipe()
	testrig.Must(t, err)
	testrig.Must(t, cmd.Start())
	c := comparison{t: t, program: stripped(file)}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if want, ok := parseListed(lines.Text()); ok {
			c.check(want)
		}
	}
	testrig.Must(t, cmd.Wait())
	t.Logf("%s: %+v", path, c.tally)
	return c.tally
}

type comparison struct {
	tally
	t       *testing.T
	program *Program
	rest    []Inst // of the function being compared
}

func (c *comparison) check(want listed) {
	if len(c.rest) == 0 && !c.begin(want.addr) {
		return
	}
	inst := c.rest[0]
	got := listed{addr: inst.Address, kind: inst.Kind}
	if inst.Kind == Jump && inst.Target == inst.End() {
		want.target = 0 // it may go by way of a veneer
	}
	if want.target != 0 {
		got.target = inst.Target
	}
	c.rest = c.rest[1:]
	if want.waits && inst.Len == 1 {
		c.rest = c.rest[1:]
	}
	got.waits = want.waits
	c.instructions++
	if want.kind == Return {
		c.returns++
	}
	if got != want && inst.Kind != Data {
		c.t.Errorf("decoded %#v, but objdump has %#v", got, want)
		c.wrong++
		c.rest = nil
	}
}

func (c *comparison) begin(addr uint64) bool {
	if parts := c.program.Bounds(addr); len(parts) == 0 || parts[0].Start != addr {
		return false
	}
	c.functions++
	f, err := c.program.FunctionAt(addr)
	if err != nil {
		c.t.Logf("function at %#x: %v", addr, err)
		c.undecodable++
		return false
	}
	c.rest = f.Insts
	return true
}

func TestTheCLibraryDecodesAsObjdumpHasIt(t *testing.T) {
	for arch, prefix := range compilers {
		t.Run(arch.String(), func(t *testing.T) {
			t.Parallel()
			libc := strings.TrimSpace(testrig.Tool(t, ".", prefix+"gcc", "-print-file-name=libc.so.6"))
			if got := compareWithObjdump(t, libc); got.returns < 1000 || got.undecodable > 0 {
				t.Errorf("compared %+v; want thousands of returns, and every function decoded", got)
			}
		})
	}
}
