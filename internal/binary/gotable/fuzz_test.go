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
