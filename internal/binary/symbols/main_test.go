package symbols

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// outcome spells what Resolve gives: "SPELLING ×SITES" and any warnings, or its error.
func outcome(file, name string, options ResolveOptions) string {
	warnings := ""
	l := NewLibrary(Options{Warn: func(format string, args ...any) { warnings += "; " + fmt.Sprintf(format, args...) }})
	s, err := l.Resolve(file, name, options)
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprintf("%s ×%d%s", s.Spelling(), len(s.Entries), warnings)
}

// expect compares outcomes with patterns, in which … stands for any text.
func expect(t *testing.T, file string, options ResolveOptions, outcomes map[string]string) {
	t.Helper()
	for name, want := range outcomes {
		if got := outcome(file, name, options); !fits(got, want) {
			t.Errorf("%s in %s gives\n%s\nwant\n%s", name, file, got, want)
		}
	}
}

func fits(text, pattern string) bool {
	first, more, elided := strings.Cut(pattern, "…")
	rest, ok := strings.CutPrefix(text, first)
	if !ok || !elided {
		return ok && rest == ""
	}
	for i := range len(rest) + 1 {
		if fits(rest[i:], more) {
			return true
		}
	}
	return false
}

func copyTo(t testing.TB, from, to string) string {
	data, err := os.ReadFile(from)
	testrig.Must(t, err)
	testrig.Must(t, os.MkdirAll(filepath.Dir(to), 0o755))
	testrig.Must(t, os.WriteFile(to, data, 0o755))
	return to
}
