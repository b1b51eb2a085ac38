package dwarfinfo_test

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

var splitBuilds = []string{
	"g++ -O2 -gdwarf-4", "g++ -O2 -gdwarf-5", "g++ -O0 -gdwarf-4 -fdebug-types-section",
	"g++ -O1 -gdwarf-5 -fdebug-types-section -gdwarf64 -gz", "aarch64-linux-gnu-g++ -O2 -gdwarf-5",
	"clang++ -O2 -gdwarf-4 -fsplit-dwarf-inlining", "clang++ -O2 -gdwarf-5 -ffunction-sections -fdebug-types-section",
}

// compileSplit returns a library, and the paths of its .dwo files.
func compileSplit(t testing.TB, build string) (*elffile.File, []string) {
	library := compile(t, build+" -gsplit-dwarf")
	return must(elffile.Open(library)), must(filepath.Glob(filepath.Dir(library) + "/*.dwo"))
}

func pack(t testing.TB, tool string, objects []string) string {
	path := filepath.Join(t.TempDir(), "all.dwp")
	testrig.Tool(t, "", append([]string{tool, "-o", path}, objects...)...)
	return path
}

func splitIn(file *elffile.File, paths ...string) *dwarfinfo.Data {
	return dwarfinfo.New(file, dwarfinfo.Links{Split: func(_, _ string) iter.Seq[string] { return slices.Values(paths) }})
}

// locations tells, for each address of a function, what is inlined there and where each parameter is.
func locations(data *dwarfinfo.Data, entry uint64) (lines []string) {
	f := must(data.FunctionAt(entry))
	for addr := entry; addr < f.Ranges[0].High; addr++ {
		lines = append(lines, must(data.InnermostAt(addr)).Name)
		for _, p := range must(f.Params()) {
			lines = append(lines, fmt.Sprint(must(p.At(dwarfinfo.After(addr))).Ops))
		}
	}
	return append(lines, fmt.Sprint(must(must(f.Globals("sink", false))[0].At(dwarfinfo.After(entry))).Ops))
}

func TestSplitGivesTheSameAnswers(t *testing.T) {
	for _, build := range splitBuilds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			whole := must(elffile.Open(compile(t, build)))
			want := locations(dwarfinfo.New(whole, dwarfinfo.Links{}), addressOfMeasure(whole))

			file, objects := compileSplit(t, build)
			forms := map[string][]string{"dwo": objects}
			slices.Reverse(objects) // so that the unit under test is not the first of a package
			if strings.Contains(build, "-gdwarf-4") {
				forms["dwp"] = []string{pack(t, "dwp", objects)}
			}
			if !strings.Contains(build, "-gdwarf64") {
				forms["llvm-dwp"] = []string{pack(t, "llvm-dwp", objects)}
			}
			for form, paths := range forms {
				t.Run(form, func(t *testing.T) {
					data := splitIn(file, paths...)
					checkQueries(t, data, addressOfMeasure(file))
					checkLocations(t, locations(data, addressOfMeasure(file)), want)
				})
			}
		})
	}
}

func checkLocations(t *testing.T, got, want []string) {
	// GCC's split DWARF 4 ends some ranges too early: see nextSince5.
	gapsAllowed := 0
	if strings.Contains(t.Name(), "/g++_-O2_-gdwarf-4/") {
		gapsAllowed = len(want) / 10
	}
	for i := range want {
		if got[i] == "[]" && want[i] != "[]" && gapsAllowed > 0 {
			gapsAllowed--
		} else if got[i] != want[i] {
			t.Fatalf("answer %d is %s, and %s without splitting", i, got[i], want[i])
		}
	}
}

func TestMissingSplitUnits(t *testing.T) {
	file, objects := compileSplit(t, splitBuilds[1])
	_, others := compileSplit(t, splitBuilds[2])
	measure := addressOfMeasure(file)
	for want, data := range map[string]*dwarfinfo.Data{
		"main.dwo does not exist": splitIn(file, "/nowhere"),
		"is of another build":     splitIn(file, others...),
		"not an ELF file":         splitIn(file, filepath.Join(filepath.Dir(file.Path), "main.cc")),
	} {
		if _, err := data.FunctionAt(measure); !errors.Is(err, dwarfinfo.ErrSplit) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if _, err := data.InlinedCopies("note"); !errors.Is(err, dwarfinfo.ErrSplit) {
			t.Errorf("the search for inlined copies passed over a missing unit: %v", err)
		}
		if at := must(data.LineAt(measure)); filepath.Base(at.File) != "main.cc" {
			t.Errorf("the line is %v", at)
		}
	}
	if copies := must(splitIn(file, objects[0]).InlinedCopies("note")); len(copies) != 2 {
		t.Errorf("without a unit that does not use its source, note has %d copies", len(copies))
	}
}

// FuzzSplitDamage is FuzzDamage for .dwo files and .dwp packages.
func FuzzSplitDamage(f *testing.F) {
	var files []*elffile.File
	var contents [][]byte
	for _, build := range []string{splitBuilds[0], splitBuilds[6]} {
		file, objects := compileSplit(f, build)
		for _, path := range []string{objects[0], pack(f, "llvm-dwp", objects)} {
			for at := range uint16(20) {
				f.Add(uint8(len(files)), at*131, []byte{0xff, byte(at)})
			}
			files, contents = append(files, file), append(contents, must(os.ReadFile(path)))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, damage []byte) {
		i, path := int(which)%len(files), filepath.Join(t.TempDir(), "damaged")
		damaged := slices.Clone(contents[i])
		copy(damaged[int(at)%len(damaged):], damage)
		testrig.Must(t, os.WriteFile(path, damaged, 0o600))
		explore(splitIn(files[i], path), addressOfMeasure(files[i]), func(_ any, err error) {
			if err != nil && strings.Contains(err.Error(), "runtime error") {
				t.Error(err)
			}
		})
	})
}
