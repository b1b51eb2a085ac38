package ftrace

import (
	"path"
	"testing"

	"pgregory.net/rapid"
)

func TestGlobsAgreeWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`([ab*?]|\[a-b\]|\[bc\]|\\\*){0,5}`).Draw(t, "pattern")
		text := rapid.StringMatching(`[abc*]{0,6}`).Draw(t, "text")
		want, _ := path.Match(pattern, text)
		if got := matchGlob(pattern, text, false); got != answerOf(want) {
			t.Fatalf("got %d", got)
		}
		for end := range len(text) {
			if got := matchGlob(pattern, text[:end], true); got != maybe && got != answerOf(want) {
				t.Fatalf("cut after %d bytes, got %d", end, got)
			}
		}
	})
}

func FuzzGlob(f *testing.F) {
	f.Add(`*[!]a-]\?[`, "x?[")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		whole := matchGlob(pattern, text+"x", false)
		if cut := matchGlob(pattern, text, true); cut != maybe && cut != whole {
			t.Errorf("cut it gives %d, and whole %d", cut, whole)
		}
	})
}
