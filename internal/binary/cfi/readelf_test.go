package cfi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func open(t testing.TB, path string) *elffile.File {
	t.Helper()
	file, err := elffile.Open(path)
	testrig.Must(t, err)
	t.Cleanup(file.Close)
	return file
}

func noDebugFile() *elffile.File { return nil }

// readelfNames returns readelf's names of the registers, by DWARF number.
func readelfNames(arch elffile.Arch) []string {
	if arch == elffile.AMD64 {
		return strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip")
	}
	var names []string
	for i := range 31 {
		names = append(names, fmt.Sprintf("x%d", i))
	}
	return append(names, "sp")
}

// spell writes a row's CFA and the given columns as readelf does, which makes
// no difference between a register without a rule and an undefined one.
func spell(row Row, names, columns []string) []string {
	cells := []string{"exp"}
	if row.CFA.Expression == "" {
		cells[0] = fmt.Sprintf("%s%+d", names[row.CFA.Register], row.CFA.Offset)
	}
	for _, name := range columns {
		number := slices.Index(names, name)
		if name == "ra" {
			number = row.ReturnColumn
		}
		if number < 0 {
			continue
		}
		rule := row.Rules[number]
		cells = append(cells, map[RuleKind]string{
			Unchanged: "u", Undefined: "u", AtExpression: "exp", IsExpression: "vexp",
			AtOffset: fmt.Sprintf("c%+d", rule.Operand), IsOffset: fmt.Sprintf("v%+d", rule.Operand),
			InRegister: fmt.Sprintf("r%d", rule.Operand),
		}[rule.Kind])
	}
	return cells
}

// cellsOf picks from a line of readelf's table what spell writes.
func cellsOf(fields, names, columns []string) []string {
	fields = slices.DeleteFunc(fields, func(cell string) bool { return cell[0] == '(' })
	cells := []string{fields[1]}
	for i, name := range columns {
		if cell := fields[2+i]; name == "ra" || slices.Contains(names, name) {
			cells = append(cells, strings.Replace(cell, "s", "u", 1))
		}
	}
	return cells
}

// compareWithReadelf checks the bounds of every function and each of its rows.
func compareWithReadelf(t *testing.T, path string) (functions, rows int) {
	file := open(t, path)
	table, names := New(file, noDebugFile), readelfNames(file.Arch)
	listing := testrig.Tool(t, ".", "readelf", "--debug-dump=frames-interp,no-follow-links", path)
	for entry := range strings.SplitSeq(listing, "\n\n") {
		lines := strings.Split(strings.TrimSpace(entry), "\n")
		_, bounds, _ := strings.Cut(lines[0], " pc=")
		var start, end uint64
		if _, err := fmt.Sscanf(bounds, "%x..%x", &start, &end); err != nil || start == end || start == 0 {
			continue
		}
		functions++
		if gotStart, gotEnd, _ := table.Bounds(end - 1); gotStart != start || gotEnd != end {
			t.Fatalf("the function at %#x..%#x is found at %#x..%#x", start, end, gotStart, gotEnd)
		}
		for i := 2; i < len(lines); i++ {
			columns, fields := strings.Fields(lines[1])[2:], strings.Fields(lines[i])
			addr, err := strconv.ParseUint(fields[0], 16, 64)
			testrig.Must(t, err)
			if addr >= end || i+1 < len(lines) && strings.HasPrefix(lines[i+1], fields[0]) {
				continue // it covers no instruction
			}
			rows++
			row, _ := table.RowAt(addr)
			if got, want := spell(row, names, columns), cellsOf(fields, names, columns); !slices.Equal(got, want) {
				t.Fatalf("at %#x the rules are %v, but readelf has %v", addr, got, want)
			}
		}
	}
	t.Logf("%s: %d functions, %d rows", path, functions, rows)
	return functions, rows
}

const twoFunctions = `
int helper(int);
int caller(int n) { volatile char room[300]; room[n] = 1; return n ? helper(n) + room[2] : 0; }
int helper(int n) { return n + 1; }
int main(int argc, char **argv) { return caller(argc); }
`

func TestRulesAreThoseThatReadelfShows(t *testing.T) {
	libc := func(compiler string) func(*testing.T) string {
		return func(t *testing.T) string {
			return strings.TrimSpace(testrig.Tool(t, ".", compiler, "-print-file-name=libc.so.6"))
		}
	}
	built := func(compiler string, flags ...string) func(*testing.T) string {
		return func(t *testing.T) string {
			sources := map[string]string{"a.c": twoFunctions}
			return testrig.Compile(t, testrig.Fixture{Compiler: compiler, Flags: flags, Sources: sources})
		}
	}
	for name, path := range map[string]func(*testing.T) string{
		"x86-64 libc":             libc("x86_64-linux-gnu-gcc"),
		"arm64 libc":              libc("aarch64-linux-gnu-gcc"),
		"no search table":         built("gcc", "-Wl,--no-eh-frame-hdr"),
		"compressed .debug_frame": built("gcc", "-g", "-gz", "-fno-asynchronous-unwind-tables"),
		"64-bit .debug_frame":     built("gcc", "-g", "-gdwarf64", "-fno-dwarf2-cfi-asm", "-fno-asynchronous-unwind-tables"),
		"clang and lld":           built("clang", "-g", "-fuse-ld=lld", "-fno-asynchronous-unwind-tables"),
		"signed return addresses": built("aarch64-linux-gnu-gcc", "-mbranch-protection=pac-ret+b-key"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if functions, rows := compareWithReadelf(t, path(t)); functions < 3 || rows < 6 {
				t.Errorf("compared only %d functions and %d rows", functions, rows)
			}
		})
	}
}
