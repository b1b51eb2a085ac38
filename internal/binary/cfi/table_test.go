package cfi

import (
	"os"
	"path/filepath"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

func addressOf(t testing.TB, file *elffile.File, name string) uint64 {
	t.Helper()
	table, err := file.Symtab()
	testrig.Must(t, err)
	for i := range table.Len() {
		if table.Name(i) == name {
			return table.At(i).Value
		}
	}
	t.Fatalf("%s has no symbol %s", file.Path, name)
	return 0
}

func TestTheDebugFileIsAskedOnlyForWhatTheFileLacks(t *testing.T) {
	path := testrig.C(t, twoFunctions, "-g", "-fno-asynchronous-unwind-tables")
	bare := filepath.Join(t.TempDir(), "bare")
	testrig.Tool(t, ".", "strip", "-o", bare, path)
	debug, asked := open(t, path), false
	table := New(open(t, bare), func() *elffile.File { asked = true; return debug })

	if _, ok := table.RowAt(debug.Entry); !ok || asked {
		t.Errorf("the start-up code: found %v, asked for the debug file %v", ok, asked)
	}
	caller := addressOf(t, debug, "caller")
	if row, _ := table.RowAt(caller); row.CFA != ConventionOf(debug.Arch).Entry || table.InEHFrame(caller) {
		t.Errorf("the rule at an entry is %+v, and in .eh_frame: %v", row.CFA, table.InEHFrame(caller))
	}
}

func TestAFileWithoutSectionHeadersHasRules(t *testing.T) {
	path := testrig.C(t, twoFunctions)
	image, err := os.ReadFile(path)
	testrig.Must(t, err)
	clear(image[0x28:0x30]) // e_shoff
	clear(image[0x3c:0x40]) // e_shnum, e_shstrndx
	file, err := elffile.Parse("headless", image)
	testrig.Must(t, err)
	want := addressOf(t, open(t, path), "caller")
	if start, _, _ := New(file, noDebugFile).Bounds(want + 8); start != want {
		t.Errorf("the function begins at %#x, want %#x", start, want)
	}
}

// countingMachine has 100 times its number in each register below 20, and its
// address plus 1 in each word.
type countingMachine struct{}

func (countingMachine) Register(number int) (uint64, bool) { return uint64(100 * number), number < 20 }
func (countingMachine) Word(addr uint64) (uint64, bool)    { return addr + 1, true }

func TestExpressions(t *testing.T) {
	for name, c := range map[string]struct {
		expression Expression
		want       uint64
		ok         bool
	}{
		"a signal frame":      {"\x77\xa0\x01\x06", 700 + 160 + 1, true},
		"a realigned frame":   {"\x76\x78\x06", 600 - 8 + 1, true},
		"early in a PLT stub": {"\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22", 708, true},
		"late in a PLT stub":  {"\x77\x08\x80\x0b\x3f\x1a\x3b\x2a\x33\x24\x22", 716, true},
		"constants":           {"\x0a\x00\x01\x09\xff\x22\x10\x05\x1c\x11\x02\x1e\x23\x01", (256-1-5)*2 + 1, true},
		"stack operations":    {"\x36\x12\x31\x25\x21\x39\x13", 6 | 3, true},
		"a missing register":  {"\x8f\x00", 0, false},
		"too few operands":    {"\x31\x22", 0, false},
		"an unknown one":      {"\x31\x31\xe0", 0, false},
	} {
		if got, ok := c.expression.Evaluate(countingMachine{}); ok != c.ok || ok && got != c.want {
			t.Errorf("%s: got %d, %v; want %d, %v", name, got, ok, c.want, c.ok)
		}
	}
}

// FuzzSection goes below Table, whose guard would hide a panic.
func FuzzSection(f *testing.F) {
	file := open(f, testrig.C(f, twoFunctions, "-g", "-fno-asynchronous-unwind-tables"))
	for _, name := range []string{".eh_frame", ".debug_frame"} {
		data, _ := contents(file, name)
		f.Add(append([]byte(nil), data...), name == ".debug_frame")
	}
	f.Fuzz(func(t *testing.T, data []byte, debug bool) {
		Expression(data).Evaluate(countingMachine{})
		s := section{data: data, addr: 1 << 20, debug: debug}
		s.buildIndex()
		for _, indexed := range s.index {
			entry, ok := s.find(indexed.start)
			if !ok {
				t.Fatalf("the function at %#x is indexed but not found", indexed.start)
			}
			next := entry.start
			for row := range entry.rows {
				if row.Start != next || row.End <= row.Start || row.End > entry.end {
					t.Fatalf("after %#x comes a row %#x..%#x", next, row.Start, row.End)
				}
				next = row.End
			}
		}
	})
}
