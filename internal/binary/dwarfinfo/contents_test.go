package dwarfinfo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

// largeLibrary has more than a megabyte of compressed entries, and the same build-id whatever its parameter's name.
func largeLibrary(t *testing.T, param string) string {
	var source strings.Builder
	for i := range 1 << 17 {
		fmt.Fprintf(&source, "e%d = %#x, ", i, 1<<30+i)
	}
	text := fmt.Sprintf("enum { %s } many; int measure(int %s) { return 0; }", &source, param)
	return testrig.C(t, text, "-g", "-gz", "-shared", "-nostdlib", "-Wl,--build-id=0x12345678")
}

func TestInflatedSectionsAreKept(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", home)
	check := func(when, param string, copies int) []string {
		t.Helper()
		file := must(elffile.Open(largeLibrary(t, param)))
		f := must(dwarfinfo.New(file, dwarfinfo.Links{}).FunctionAt(addressOfMeasure(file)))
		kept := must(filepath.Glob(home + "/probesh/*.debug_info-*"))
		if got := must(f.Params())[0].Name; got != param || len(kept) != copies {
			t.Fatalf("%s, the parameter is %s, want %s; the cache has %v", when, got, param, kept)
		}
		return kept
	}
	kept := check("at first", "a", 1)[0]
	made := must(os.Stat(kept))
	check("the second time", "a", 1)
	if !os.SameFile(made, must(os.Stat(kept))) {
		t.Error("the section was inflated again")
	}
	testrig.Must(t, os.Truncate(kept, 100))
	check("with a copy that is cut short", "a", 1)
	check("in another file with that build-id", "b", 2)
	t.Setenv("XDG_CACHE_HOME", "/dev/null")
	check("without a cache", "a", 2)
}
