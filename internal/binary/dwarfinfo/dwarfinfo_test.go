package dwarfinfo_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

var sources = map[string]string{
	"shape.h": `namespace geo {
struct Shape { virtual int area(); long id; unsigned low : 3, high : 9; };
}`,
	"shape.cc": `#include "shape.h"
int geo::Shape::area() { return id; }`,
	"main.cc": `#include "shape.h"
volatile int sink;
static inline __attribute__((always_inline)) void note(int n) {
    sink = n;
}
extern "C" __attribute__((noinline, used)) long measure(const geo::Shape &shape, void (*done)(int),
        const char *const *names, unsigned long (&grid)[2][3]) { note(shape.id);

    note(shape.high);
    done(**names);
    return grid[1][2];
}
`,
}

var builds = []string{
	"g++ -O0 -gdwarf-2", "g++ -O1 -gdwarf-4 -fdebug-types-section -gz", "g++ -O2 -gdwarf-5 -gdwarf64 -flto",
	"clang++ -O0 -gdwarf-4", "clang++ -O2 -gdwarf-5 -ffunction-sections -fuse-ld=lld",
}

func compile(t testing.TB, build string) string {
	words := strings.Fields(build)
	flags := slices.Concat(words[1:], []string{"-shared", "-fPIC", "-nostdlib"})
	return testrig.Compile(t, testrig.Fixture{Compiler: words[0], Flags: flags, Sources: sources})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func addressOfMeasure(f *elffile.File) uint64 {
	table := must(f.Dynsym())
	return table.At(table.Containing("measure")[0]).Value
}

func TestQueries(t *testing.T) {
	for _, build := range builds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			file := must(elffile.Open(compile(t, build)))
			checkQueries(t, dwarfinfo.New(file, dwarfinfo.Links{}), addressOfMeasure(file))
		})
	}
}

func TestPartialUnits(t *testing.T) {
	dir, library := t.TempDir(), must(os.ReadFile(compile(t, "g++ -O1 -g")))
	for _, name := range []string{"alone", "one", "two"} {
		testrig.Must(t, os.WriteFile(filepath.Join(dir, name), library, 0o600))
	}
	testrig.Tool(t, dir, "dwz", "alone")
	alone := must(elffile.Open(filepath.Join(dir, "alone")))
	checkQueries(t, dwarfinfo.New(alone, dwarfinfo.Links{}), addressOfMeasure(alone))

	testrig.Tool(t, dir, "dwz", "-m", "shared", "-M", "shared", "one", "two")
	file := must(elffile.Open(filepath.Join(dir, "one")))
	beside := func(path, _ string) (*elffile.File, error) { return elffile.Open(filepath.Join(dir, path)) }
	checkQueries(t, dwarfinfo.New(file, dwarfinfo.Links{Alternate: beside}), addressOfMeasure(file))

	missing := errors.New("not installed")
	nowhere := func(_, _ string) (*elffile.File, error) { return nil, missing }
	_, err := dwarfinfo.New(file, dwarfinfo.Links{Alternate: nowhere}).FunctionAt(addressOfMeasure(file))
	if !errors.Is(err, missing) {
		t.Errorf("without the alternate file, the error is %v", err)
	}
}

func checkQueries(t *testing.T, data *dwarfinfo.Data, measure uint64) {
	expect := func(what string, got any, want string) {
		t.Helper()
		if text := fmt.Sprint(got); text != want {
			t.Errorf("%s is %s, want %s", what, text, want)
		}
	}
	f := must(data.FunctionAt(measure + 1))
	source := must(f.Source())
	expect("the function",
		[]any{f.QualifiedName, f.Entry == measure, filepath.Base(source.File), source.Line, must(f.Result())},
		"[measure true main.cc 6 long]")
	expect("unoptimised", must(f.Unoptimised()), fmt.Sprint(strings.Contains(t.Name(), "-O0")))

	var declared []string
	params := must(f.Params())
	for _, p := range params {
		declared = append(declared, p.Name+": "+p.Type.String())
	}
	expect("the signature", strings.Join(declared, ", "),
		"shape: geo::Shape const&, done: void (*)(int), names: char const* const*, grid: unsigned long (&)[2][3]")

	// The class has a virtual method, so only the unit of that method defines it.
	members := must(params[0].Type.Elem.Layout()).Members
	high := members[slices.IndexFunc(members, func(m dwarfinfo.Member) bool { return m.Name == "high" })]
	expect("the bit field", []int64{high.BitOffset, high.Bits}, "[131 9]")

	copies := must(data.InlinedCopies("note"))
	expect("the inlined copies",
		[]any{len(copies), must(f.HasInlinedCopies()), must(copies[0].HasInlinedCopies()), copies[1].Host.Name},
		"[2 false true measure]")
	places := must(data.AddressesOfLine("main.cc", 4))
	expect("the places of an inlined line",
		[]any{len(places), places[0].Function.Name, must(data.InnermostAt(places[1].Address)).Name},
		"[2 note note]")
	expect("the line after a blank one", must(data.AddressesOfLine("main.cc", 8))[0].Line > 8, "true")
	expect("a line and back", must(data.LineAt(must(data.AddressesOfLine("shape.cc", 2))[0].Address)).Line, "2")
	expect("the global", must(f.Globals("sink", false))[0].Type, "int volatile")

	_, err := data.AddressesOfLine("ain.cc", 4)
	expect("the error for part of a file's name", err, dwarfinfo.ErrNotFound.Error())
	_, err = data.FunctionAt(measure + 1<<20)
	expect("the error for an address beyond the code", err, dwarfinfo.ErrNotFound.Error())
}

// FuzzDamage overwrites part of a file's debug sections. Any query may then
// fail, but by finding the damage and not by tripping over it.
func FuzzDamage(f *testing.F) {
	type target struct {
		contents []byte
		measure  uint64
	}
	var targets []target
	for i, build := range builds {
		path := compile(f, build)
		targets = append(targets, target{must(os.ReadFile(path)), addressOfMeasure(must(elffile.Open(path)))})
		for at := range uint16(40) {
			f.Add(uint8(i), at*97, []byte{0xff, byte(at)})
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, damage []byte) {
		chosen := targets[int(which)%len(targets)]
		file := must(elffile.Parse("damaged", slices.Clone(chosen.contents)))
		var sections [][]byte
		total := 0
		for _, s := range file.Sections() {
			if strings.HasPrefix(s.Name, ".debug_") {
				sections = append(sections, must(s.Data()))
				total += int(s.Size)
			}
		}
		defer file.Close()
		for skip := int(at) % total; skip >= 0; sections = sections[1:] {
			if skip < len(sections[0]) {
				copy(sections[0][skip:], damage)
			}
			skip -= len(sections[0])
		}
		explore(dwarfinfo.New(file, dwarfinfo.Links{}), chosen.measure, func(_ any, err error) {
			if err != nil && strings.Contains(err.Error(), "runtime error") {
				t.Error(err)
			}
		})
	})
}

func explore(data *dwarfinfo.Data, addr uint64, check func(any, error)) {
	check(data.LineAt(addr))
	check(data.InnermostAt(addr + 4))
	check(data.AddressesOfLine("main.cc", 4))
	functions, err := data.InlinedCopies("note")
	check(nil, err)
	folded, err := data.FunctionsAt(addr)
	check(nil, err)
	for _, f := range append(functions, folded...) {
		check(f.Source())
		check(f.Result())
		check(f.Start())
		check(f.PrologueEnd())
		check(f.Unoptimised())
		check(f.HasInlinedCopies())
		check(f.FrameBase(addr))
		check(f.Locals(addr))
		check(f.Globals("nowhere", true))
		check(f.GlobalNames())
		params, err := f.Params()
		check(nil, err)
		for _, p := range params {
			check(p.At(dwarfinfo.After(addr)))
			if elem := p.Type.Elem; elem != nil && elem.Kind == dwarfinfo.Struct {
				check(elem.Layout())
			}
		}
	}
}
