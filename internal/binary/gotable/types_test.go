package gotable_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/gotable"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

const source = `package main

type fault struct{ code int }

func (fault) Error() string { return "" }

//go:noinline
func blank(_ int32, n int64) {}

var held = []any{fault{}, &fault{}, map[int8][]uint16{}}

func inner() { blank(1, 2) }

func outer() { inner() }

func main() { println(held); outer() }
`

func typesOf(t testing.TB, arch string, flags ...string) (*elffile.File, gotable.Types) {
	t.Helper()
	file, err := elffile.Open(testrig.Compile(t, testrig.Fixture{
		Compiler: "go", Sources: map[string]string{"main.go": source},
		Flags: flags, Env: []string{"CGO_ENABLED=0", "GOARCH=" + arch},
	}))
	testrig.Must(t, err)
	table, _ := gotable.Find(file)
	types, ok := table.Types()
	if !ok {
		t.Fatal("the types were not found")
	}
	return file, types
}

func TestArgumentBytes(t *testing.T) {
	file, _ := typesOf(t, "amd64", "-ldflags=-s")
	table, _ := gotable.Find(file)
	functions, err := table.Symbols()
	testrig.Must(t, err)
	sizes := map[string]int64{}
	for i := range functions.Len() {
		sizes[functions.Name(i)], _ = table.ArgumentBytes(functions.At(i).Value)
	}
	if sizes["main.blank"] != 16 || sizes["main.main"] != 0 {
		t.Errorf("blank has %d bytes and main %d, want 16 and 0", sizes["main.blank"], sizes["main.main"])
	}
}

func TestTypesOfStrippedPrograms(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		_, types := typesOf(t, arch, "-ldflags=-s")
		all, withMethods := slices.Collect(maps.Values(types.Names(false))), slices.Collect(maps.Values(types.Names(true)))
		for name, methods := range map[string]bool{"main.fault": true, "*main.fault": true, "map[int8][]uint16": false} {
			if !slices.Contains(all, name) || slices.Contains(withMethods, name) != methods {
				t.Errorf("%s: %s is missing, or its methods are misjudged", arch, name)
			}
		}
		if s := types.Scheduler(); s.ID < 128 || s.ID > 256 || s.Thread != 48 || s.SavedPC != 64 || s.Current == 0 {
			t.Errorf("%s: the scheduler's fields are at %+v", arch, s)
		}
	}
}

func TestInlinedCallsOfStrippedPrograms(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		file, _ := typesOf(t, arch, "-ldflags=-s")
		table, _ := gotable.Find(file)
		var deepest []string
		for addr := table.EntryOf("main.main"); table.Covers(addr); addr++ { // it is the last function
			var calls []string
			for _, call := range table.InlinedAt(addr) {
				_, line := table.LineAt(call.From)
				calls = append(calls, fmt.Sprint(call.Function, " from ", line))
			}
			if len(calls) > len(deepest) {
				deepest = calls
			}
		}
		if want := []string{"main.inner from 14", "main.outer from 16"}; !slices.Equal(deepest, want) {
			t.Errorf("%s: got %q, want %q", arch, deepest, want)
		}
	}
}
