package gotable

import (
	"testing"
	"unicode/utf8"
)

func FuzzTypeNames(f *testing.F) {
	// A descriptor of a struct, and then its name.
	seed := append(make([]byte, structSize), 0, 2, '*', 'T')
	seed[flagsAt], seed[alignAt], seed[fieldAlignAt], seed[kindAt], seed[nameAt] = extraStar, 8, 8, structKind, structSize
	if names := (Types{data: seed}).Names(false); names[0] != "T" {
		f.Fatalf("the seed has the names %v", names)
	}
	f.Add(seed, uint64(0))
	f.Fuzz(func(t *testing.T, data []byte, start uint64) {
		for _, name := range (Types{start: start, data: data}).Names(false) {
			if name == "" || !utf8.ValidString(name) {
				t.Fatalf("a type is named %q", name)
			}
		}
	})
}

func FuzzSteps(f *testing.F) {
	seed := []byte{0, 2, 4, 3, 3, 1, 0} // -1 for two instructions, 1 for three, and -1 again
	for offset, want := range []int64{-1, -1, 1, 1, 1, -1, -1} {
		if got := numberAt(seed, 4*uint64(offset), 4); got != want {
			f.Fatalf("instruction %d has the number %d, want %d", offset, got, want)
		}
	}
	f.Add(seed, uint64(3))
	f.Fuzz(func(t *testing.T, steps []byte, offset uint64) {
		if bytewise, wordwise := numberAt(steps, 0, 1), numberAt(steps, offset, 0); len(steps) < 2 && bytewise != -1 ||
			wordwise != -1 {
			t.Fatalf("a table that covers no code gives %d and %d", bytewise, wordwise)
		}
	})
}
