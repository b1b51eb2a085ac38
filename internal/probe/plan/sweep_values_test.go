//go:build sweep

package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"probesh/internal/binary/abi"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/testrig"
)

// sample is an address whose variables are compared with gdb's account of them.
type sample struct {
	sym   *symbols.Symbol
	scope uint64 // an address at which gdb sees the same function
}

// TestLocationsAgreeWithGDB samples the entries of functions that we did not
// write, and an instruction inside each.
func TestLocationsAgreeWithGDB(t *testing.T) {
	for _, file := range []string{"libc", "/usr/bin/python3.11", "librbd"} {
		t.Run(filepath.Base(file), func(t *testing.T) {
			samples := takeSamples(t, file, 400)
			tally := map[string]int{}
			for i, scope := range askGDB(t, samples) {
				compareWithGDB(t, samples[i].sym, scope, tally)
			}
			for _, outcome := range slices.Sorted(maps.Keys(tally)) {
				t.Logf("%6d %s", tally[outcome], outcome)
			}
			if tally["entry: agree"] < 300 || tally["inside: agree"] < 100 {
				t.Error("too few locations were compared")
			}
		})
	}
}

func takeSamples(t *testing.T, file string, n int) (samples []sample) {
	library := symbols.NewLibrary(symbols.Options{})
	all, err := library.List(file, "*", symbols.ListOptions{})
	testrig.Must(t, err)
	data, err := all[0].Binary.DWARF()
	testrig.Must(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for _, i := range random.Perm(len(all)) {
		sym := all[i]
		f, err := data.FunctionAt(sym.Address)
		body, bodyErr := sym.Binary.Code().FunctionAt(sym.Address)
		if err != nil || bodyErr != nil || !f.Typed() || f.Entry != sym.Address {
			continue
		}
		at := func(addr uint64) *symbols.Symbol {
			offset, _ := sym.Binary.File.OffsetOf(addr)
			place, err := library.At(file, offset)
			testrig.Must(t, err)
			return place
		}
		for _, inst := range body.Insts {
			if inner, err := data.InnermostAt(inst.Address); err == nil && !inner.Inlined {
				samples = append(samples, sample{at(sym.Address), inst.Address})
				break
			}
		}
		inside := body.Insts[random.IntN(len(body.Insts))]
		if inside.Address != sym.Address && !inside.Refused() && !inside.Misread() {
			samples = append(samples, sample{at(inside.Address), inside.Address})
		}
		if n--; n == 0 {
			break
		}
	}
	return samples
}

func askGDB(t *testing.T, samples []sample) []string {
	// One command each, as gdb abandons a script at an expression that it cannot print.
	argv := []string{"gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", samples[0].sym.Binary.File.Path}
	for _, s := range samples {
		argv = append(argv, "-ex", `echo ====\n`, "-ex", fmt.Sprintf("info scope *%#x", s.scope))
	}
	output := testrig.Tool(t, t.TempDir(), append(argv, "-ex", "echo")...)
	return strings.Split(output, "====\n")[1:]
}

func compareWithGDB(t *testing.T, sym *symbols.Symbol, scope string, tally map[string]int) {
	where, wildcard := "inside", "$vars"
	if sym.Binary.Code().IsEntry(sym.Address) && sym.Size > 0 {
		where, wildcard = "entry", "$params"
	}
	p, err := plan.Build(sym, plan.Options{Args: []plan.Arg{{Expr: wildcard}}})
	if err != nil {
		t.Logf("%s at %#x: %v", sym.Name, sym.Address, err)
		tally[where+": not planned"]++
		return
	}
	tally[where+": addresses"]++
	seen := map[string]bool{}
	for _, described := range strings.Split(scope, "Symbol ")[1:] {
		name, location, _ := strings.Cut(described, " is ")
		if seen[name] {
			continue
		}
		seen[name] = true
		theirs := gdbOperand(sym, location)
		i := slices.Index(p.Labels, name)
		refusal := slices.IndexFunc(p.Warnings, func(w string) bool { return strings.Contains(w, " leaves out "+name+": ") })
		switch {
		case i < 0 && refusal < 0:
		case i < 0 && theirs == "", i < 0 && strings.Contains(p.Warnings[refusal], "not a single value"):
			tally[where+": refused, and no plain value for gdb either"]++
		case i < 0:
			tally[where+": refused, though gdb has a place"]++
			t.Logf("at %#x gdb has %s, but %s", sym.Address, theirs, p.Warnings[refusal])
		case theirs == "":
			tally[where+": placed, where gdb's place is not plain"]++
			t.Logf("at %#x %s is %s, and for gdb %s", sym.Address, name, spell(p.Arch, p.Sites[0].Args[i].Value),
				strings.Join(strings.Fields(rangeAt(sym.Address, location)), " "))
		case agrees(p.Sites[0].Args[i], theirs):
			tally[where+": agree"]++
		default:
			tally[where+": disagree"]++
			t.Errorf("%s at %#x: %s is %s, but %s for gdb",
				sym.Name, sym.Address, name, spell(p.Arch, p.Sites[0].Args[i].Value), theirs)
		}
	}
}

// agrees allows for the loads that follow a reference or read a string.
func agrees(ours probe.Fetch, theirs string) bool {
	if digits, ok := strings.CutPrefix(theirs, `\`); ok && ours.Type.Kind != probe.String {
		a, _ := strconv.ParseInt(digits, 10, 64)
		return ours.Value.Op == probe.OpConstant && (a-ours.Value.Number)<<(64-8*ours.Type.Size) == 0
	}
	return slices.Contains(origins(ours), theirs)
}

// origins spells a fetch, and the pointers through which it may have been reached:
// one for a reference, and two for text.
func origins(f probe.Fetch) (spelled []string) {
	loads := 0
	if f.MayFault {
		loads = 1
	}
	if f.Type.Kind == probe.String {
		loads = 2
	}
	for value := f.Value; value != nil && len(spelled) <= loads; value = value.Of {
		spelled = append(spelled, spell(elffile.AMD64, value))
	}
	return spelled
}

var (
	gdbRange    = regexp.MustCompile(`^(0x\w+)-(0x\w+): ((?s).*)`)
	gdbRegister = regexp.MustCompile(`^a variable in \$(\w+)\s*(, length|$)`)
	gdbConstant = regexp.MustCompile(`^(?:a constant with value|the constant) (-?\d+)[^\[]*$`)
	gdbMemory   = regexp.MustCompile(`^a complex DWARF expression:\s+0: ` +
		`DW_OP_(?:fbreg (-?\d+)|breg\d+ (-?\d+) \[\$(\w+)\])\s*(, length|$)`)
)

// rangeAt picks one location out of gdb's list of them.
func rangeAt(addr uint64, location string) string {
	if !strings.HasPrefix(location, "multi-location") {
		return location
	}
	for _, entry := range strings.Split(location, "Range ")[1:] {
		m := gdbRange.FindStringSubmatch(entry)
		low, _ := strconv.ParseUint(m[1], 0, 64)
		high, _ := strconv.ParseUint(m[2], 0, 64)
		if low <= addr && addr < high {
			place, _, _ := strings.Cut(m[3], "Base address")
			return place
		}
	}
	return "optimized out"
}

// gdbOperand spells gdb's location as a fetch, if it is a plain one.
func gdbOperand(sym *symbols.Symbol, location string) string {
	location = rangeAt(sym.Address, location)
	if m := gdbRegister.FindStringSubmatch(location); m != nil {
		register, _ := abi.Assembler(elffile.AMD64, m[1])
		return register
	}
	if m := gdbConstant.FindStringSubmatch(location); m != nil {
		return `\` + m[1]
	}
	m := gdbMemory.FindStringSubmatch(location)
	if m == nil {
		return ""
	}
	offset, _ := strconv.ParseInt(m[1]+m[2], 10, 64)
	register, _ := abi.Assembler(elffile.AMD64, m[3])
	if m[3] == "" {
		row, _ := sym.Binary.Frames().RowAt(sym.Address)
		register, offset = abi.System(elffile.AMD64).Name(row.CFA.Register), offset+row.CFA.Offset
	}
	return fmt.Sprintf("%+d(%s)", offset, register)
}

// TestSignaturesAgreeWithDWARF places parameters in a copy of a library whose
// debug file cannot be found, and checks them in the library itself.
func TestSignaturesAgreeWithDWARF(t *testing.T) {
	library := symbols.NewLibrary(symbols.Options{})
	described, err := library.List("librbd", "_Z*", symbols.ListOptions{})
	testrig.Must(t, err)
	dir, original := t.TempDir(), described[0].Binary
	id := original.File.BuildID
	testrig.Tool(t, dir, "objcopy", "--strip-debug", "/usr/lib/debug/.build-id/"+id[:2]+"/"+id[2:]+".debug", "symbols")
	testrig.Tool(t, dir, "eu-unstrip", original.File.Path, "symbols")
	testrig.Tool(t, dir, "objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", "symbols")
	bare, err := library.List(filepath.Join(dir, "symbols"), "_Z*", symbols.ListOptions{})
	testrig.Must(t, err)
	if _, err := bare[0].Binary.DWARF(); err == nil {
		t.Fatal("the bare copy has DWARF")
	}
	twins := map[string]*symbols.Symbol{}
	for _, sym := range described {
		twins[sym.Mangled] = sym
	}
	tally := map[string]int{}
	for _, sym := range bare {
		twin := twins[sym.Mangled]
		if twin == nil || twin.Offset != sym.Offset {
			continue
		}
		params, _ := sym.Params()
		for n := range params {
			options := plan.Options{Args: []plan.Arg{{Param: n}}}
			want, err := plan.Build(twin, options)
			if err != nil {
				continue
			}
			got, err := plan.Build(sym, options)
			outcome := "refused"
			if err == nil {
				ours, theirs := got.Sites[0].Args[0], want.Sites[0].Args[0]
				if outcome = "right"; !slices.Contains(origins(theirs), spell(elffile.AMD64, ours.Value)) {
					outcome = "wrong"
					t.Errorf("$param%d of %s is %s, not %s", n, sym.Spelling(),
						spell(elffile.AMD64, theirs.Value), spell(elffile.AMD64, ours.Value))
				}
			}
			tally[outcome]++
		}
	}
	t.Log(tally)
	if tally["right"] < 1000 {
		t.Error("too few parameters were compared")
	}
}
