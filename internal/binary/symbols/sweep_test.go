//go:build sweep

package symbols

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"probesh/internal/testrig"
)

// largeFiles are files that others built, each with its debug package installed.
var largeFiles = []string{"libc", "/usr/bin/python3.11", "librbd"}

func eachLargeFile(t *testing.T, check func(t *testing.T, l *Library, b *Binary)) {
	for _, file := range largeFiles {
		t.Run(filepath.Base(file), func(t *testing.T) {
			l := NewLibrary(Options{})
			b, err := l.Open(file, "")
			testrig.Must(t, err)
			if b.known.Load().debug == nil {
				t.Fatalf("install the debug package of %s", file)
			}
			check(t, l, b)
		})
	}
}

// sample returns up to n of the items, the same ones each time.
func sample[T any](items []T, n int) []T {
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:min(n, len(items))]
}

// Every function that nm -C prints must resolve to a Symbol that has nm's
// address, or to a list of choices of which one has.
func TestSweepNames(t *testing.T) {
	eachLargeFile(t, func(t *testing.T, l *Library, b *Binary) {
		tally, ambiguous := map[string]int{}, map[string]bool{}
		listing := testrig.Tool(t, ".", "nm", "-C", "--defined-only", b.known.Load().debug.Path)
		for _, line := range sample(strings.Split(listing, "\n"), 8000) {
			fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
			addr, _ := strconv.ParseUint(fields[0], 16, 64)
			if len(fields) < 3 || !b.File.IsCode(addr) {
				continue
			}
			// A name that hundreds of static functions share need be tried only once.
			if ambiguous[fields[2]] {
				tally[severalOutcome]++
				continue
			}
			outcome, err := pasted(l, b, fields[2], addr, fields[1] == "i")
			ambiguous[fields[2]] = outcome == severalOutcome
			if tally[outcome]++; err != nil && tally[outcome] <= 10 {
				t.Errorf("%.200s: %.200q", fields[2], err)
			}
		}
		t.Log(tally)
	})
}

const severalOutcome = "several, each pasteable"

func pasted(l *Library, b *Binary, name string, addr uint64, isIFUNC bool) (outcome string, err error) {
	s, err := l.Resolve(b.File.Path, name, ResolveOptions{})
	if err != nil && strings.Contains(err.Error(), "is ambiguous") {
		for _, choice := range strings.Split(err.Error(), "\n  ")[1:] {
			choice, _, _ = strings.Cut(choice, "\n")
			_, err := l.Resolve(b.File.Path, choice, ResolveOptions{})
			if err != nil && !strings.Contains(err.Error(), "only inlined") {
				return "bad choice", err
			}
		}
		return severalOutcome, nil
	}
	if err != nil && strings.Contains(err.Error(), "is an IFUNC") {
		return "IFUNC that selects nothing", nil
	} else if err != nil {
		return "refused", err
	}
	c := b.known.Load()
	entries := map[uint64]bool{}
	for _, e := range s.Entries {
		entries[e.Address] = true
	}
	forwards, _ := c.forwarding(addr, entries)
	switch {
	case entries[addr]:
		return "at nm's address", nil
	case isIFUNC:
		return "IFUNC, at its implementations", nil
	case strings.Contains(name, ".cold") || strings.Contains(name, ".part."):
		return "fragment, at its function", nil
	case forwards:
		return "variant, at the one that it calls", nil
	}
	return "elsewhere", fmt.Errorf("resolved to %#x, not %#x", s.Address, addr)
}

// Every Symbol that Functions lists must come back from its own spelling.
func TestSweepSpellings(t *testing.T) {
	eachLargeFile(t, func(t *testing.T, l *Library, b *Binary) {
		all, err := l.List(b.File.Path, "*", ListOptions{})
		testrig.Must(t, err)
		all, wrong := sample(all, 3000), 0
		for _, listed := range all {
			s, err := l.Resolve(b.File.Path, listed.Spelling(), ResolveOptions{})
			if err == nil && s.Identity() != listed.Identity() {
				err = fmt.Errorf("%d sites from %#x, and listed with %d from %#x",
					len(s.Entries), s.Offset, len(listed.Entries), listed.Offset)
			}
			if err != nil {
				if wrong++; wrong <= 10 {
					t.Errorf("%s: %.600v", listed.Spelling(), err)
				}
			}
		}
		t.Logf("%d of %d come back", len(all)-wrong, len(all))
	})
}

// A sample must have readelf's size and offset, and the source that gdb gives.
func TestSweepAgainstReadelfAndGDB(t *testing.T) {
	eachLargeFile(t, func(t *testing.T, l *Library, b *Binary) {
		all, err := l.List(b.File.Path, "*", ListOptions{})
		testrig.Must(t, err)
		all = sample(all, 300)

		sizes := testrig.Tool(t, ".", "sh", "-c", `readelf -sW --sym-base=10 "$0" 2>/dev/null | tr -s ' '`,
			b.known.Load().debug.Path)
		sections := testrig.Tool(t, ".", "readelf", "-SW", b.File.Path)
		text := regexp.MustCompile(`\.text +PROGBITS +(\w+) (\w+)`).FindStringSubmatch(sections)
		textAddr, _ := strconv.ParseUint(text[1], 16, 64)
		textOffset, _ := strconv.ParseUint(text[2], 16, 64)
		script := filepath.Join(t.TempDir(), "show.py")
		testrig.Must(t, os.WriteFile(script, []byte(gdbSource), 0o600))
		gdb := []string{"gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load off",
			b.File.Path, "-x", script}
		for _, s := range all {
			gdb = append(gdb, "-ex", fmt.Sprintf("python show(%d)", s.Address))
		}
		sources := strings.Split(testrig.Tool(t, ".", gdb...), "\n")

		tally, optimisedAtLink := map[string]int{}, strings.Contains(sizes, ".lto_priv.")
		for i, s := range all {
			sized := strings.Contains(sizes, fmt.Sprintf(" %016x %d ", s.Address, s.Size))
			unsized := strings.Contains(sizes, fmt.Sprintf(" %016x 0 ", s.Address))
			if s.Offset != s.Address-textAddr+textOffset || !sized && !unsized {
				t.Errorf("%s: readelf does not have offset %#x and size %d", s.Name, s.Offset, s.Size)
			} else {
				tally["as readelf"]++
			}
			position, err := s.Source()
			// gdb keeps 16 bits of a line, and names the wrong file after link-time optimisation.
			file, line, _ := strings.Cut(sources[i], ":")
			switch {
			case sources[i] == "":
				tally["gdb has no source"]++
			case strings.HasPrefix(s.Name, "_GLOBAL__") || strings.Contains(s.Name, "{lambda"):
				tally["no heading to agree on"]++
			case line != strconv.Itoa(position.Line%(1<<16)) || file != filepath.Base(position.File) && !optimisedAtLink:
				t.Errorf("%s: source %s (%v), and gdb has %s", s.Name, position, err, sources[i])
			case file != filepath.Base(position.File):
				tally["gdb's line"]++
			default:
				tally["gdb's file and line"]++
			}
		}
		t.Log(tally)
	})
}

// gdbSource defines show(pc), which prints where the out-of-line function at pc is defined.
const gdbSource = `import os
def show(pc):
    block, found = gdb.block_for_pc(pc), ''
    while block:
        if block.function and block.function.line:
            found = '%s:%d' % (os.path.basename(block.function.symtab.filename), block.function.line)
        block = block.superblock
    print(found)
`
