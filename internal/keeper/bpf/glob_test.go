package bpf

import (
	"errors"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/probe"
)

func accepts(automaton []state, text string) bool {
	at := 0
	for _, b := range []byte(text) {
		at = automaton[at].next[b]
	}
	return automaton[at].accepts
}

func TestPatternsAgreeWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SampledFrom([]string{"a", "b", "*", "?", "[a-b]", "[!a]", `\*`})
		pattern := strings.Join(rapid.SliceOfN(parts, 0, 6).Draw(t, "pattern"), "")
		text := rapid.StringOfN(rapid.RuneFrom([]rune("abc*")), 0, 8, -1).Draw(t, "text")
		want, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), text)
		automaton, err := compile(probe.Matches, pattern)
		if err != nil || accepts(automaton, text) != want {
			t.Fatalf("want %v, with the error %v", want, err)
		}
	})
}

func TestPatternsThatOnlyTheKernelHas(t *testing.T) {
	for pattern, text := range map[string]string{"[]a]": "]", "[a-]": "-", "[a": "[a", "!a*": "b", `a\`: `a\`} {
		automaton, err := compile(probe.Matches, pattern)
		if err != nil || !accepts(automaton, text) || accepts(automaton, "a?") {
			t.Errorf("%s is wrong about %s or a?, with the error %v", pattern, text, err)
		}
	}
}

// FuzzPattern checks that any text compiles or is refused, and is equal to itself alone.
func FuzzPattern(f *testing.F) {
	f.Add(`!*a?[!b-d]\[`)
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), 24)]
		if _, err := compile(probe.Matches, text); err != nil && !errors.Is(err, ErrPattern) {
			t.Fatal(err)
		}
		automaton, err := compile(probe.Equal, text)
		if err != nil || !accepts(automaton, text) || accepts(automaton, text+"a") {
			t.Fatalf("%q is not equal to itself alone, with the error %v", text, err)
		}
	})
}
