package console

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestResultsAreBufferedButKeepTheirOrder(t *testing.T) {
	var both strings.Builder
	c := New(&both, &both)
	c.Out.Printf("result\n")
	c.Progressf("only for a terminal")
	c.Verbosef("only on request")
	if both.Len() > 0 {
		t.Errorf("%q was written too soon", both.String())
	}
	c.Warn("lost", "lost %d\x07", 3)
	if want := "result\nwarning: lost 3\\a\n"; both.String() != want {
		t.Errorf("got %q, want %q", both.String(), want)
	}
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本 \\":     `plain é 日本 \`,
		"a\nb\t\x1b[2J\x7f": `a\nb\t\x1b[2J\x7f`,
		"\u009b\u202e":      `\u009b\u202e`,
		"cut \xe6\x97":      `cut \xe6\x97`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s, want %s", text, got, want)
		}
	}
}

func FuzzEscape(f *testing.F) {
	f.Add("a\x1b\xff\u0085é")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Escape(text); !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || Escape(got) != got {
			t.Errorf("Escape(%q) = %q", text, got)
		}
	})
}
