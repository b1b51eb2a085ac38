//go:build sweep

package cfi

import (
	"flag"
	"testing"
)

// TestSweep compares the files named after -args with readelf.
func TestSweep(t *testing.T) {
	if flag.NArg() == 0 {
		t.Fatal("name the files to compare after -args")
	}
	for _, path := range flag.Args() {
		if _, rows := compareWithReadelf(t, path); rows == 0 {
			t.Errorf("%s has no rows to compare", path)
		}
	}
}
