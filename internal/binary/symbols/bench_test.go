//go:build sweep

package symbols

import (
	"fmt"
	"strings"
	"testing"

	"probesh/internal/testrig"
)

// benchmarkCold times work on a new Library each round, so that nothing is cached.
func benchmarkCold(b *testing.B, name string, work func(*Library) error) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			testrig.Must(b, work(NewLibrary(Options{})))
		}
	})
}

func benchmarkFile(b *testing.B, file, function, pattern string, prefixes ...string) {
	benchmarkCold(b, "resolve", func(l *Library) error {
		_, err := l.Resolve(file, function, ResolveOptions{})
		return err
	})
	for _, glob := range []string{pattern, "*"} {
		benchmarkCold(b, "functions="+glob, func(l *Library) error {
			_, err := l.List(file, glob, ListOptions{})
			return err
		})
	}
	benchmarkCold(b, "at", func(l *Library) error {
		s, err := l.Resolve(file, function, ResolveOptions{})
		if err == nil {
			_, err = l.At(file, s.Offset)
		}
		return err
	})
	for _, prefix := range prefixes {
		benchmarkCold(b, "complete="+prefix, func(l *Library) error {
			binary, err := l.Open(file, "")
			if err == nil {
				_, err = binary.Complete(prefix)
			}
			return err
		})
	}
}

func BenchmarkLibrbd(b *testing.B) {
	benchmarkFile(b, "librbd", "librbd::ImageCtx::snap_set", "*snap_set*", "", "librbd::", "librbd::ImageCtx::", "sn")
}

func BenchmarkManySymbols(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var source strings.Builder
			for i := range count {
				name := fmt.Sprintf("_ZN7WebCore11Class%06d13method%07dERKNS_9FloatRectEi", i/20, i*7919%count)
				fmt.Fprintf(&source, ".type %[1]s, %%function\n%[1]s: ret\n.size %[1]s, .-%[1]s\n", name)
			}
			sources := map[string]string{"many.s": source.String()}
			file := testrig.Compile(b, testrig.Fixture{Flags: []string{"-shared", "-nostdlib"}, Sources: sources})
			benchmarkFile(b, file, "method0001234", "*Class000061*", "WebCore::")
		})
	}
}
