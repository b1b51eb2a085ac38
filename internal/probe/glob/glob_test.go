package glob

import (
	"errors"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func accepts(automaton Automaton, text string) bool {
	matches, _ := automaton.Match(text, false)
	return matches
}

func TestACutTextIsSettledByItsStart(t *testing.T) {
	for pattern, want := range map[string][2]bool{
		"ab*": {true, true}, "b*": {false, true}, "ab": {false, true}, "!ab": {true, true}, "abc": {}, "*c": {},
	} {
		automaton, err := Compile(pattern)
		if matches, sure := automaton.Match("ab", true); err != nil || [2]bool{matches && sure, sure} != want {
			t.Errorf("%s gives %v, %v, %v", pattern, matches, sure, err)
		}
	}
}

func TestPatternsAgreeWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SampledFrom([]string{"a", "b", "*", "?", "[a-b]", "[!a]", `\*`})
		pattern := strings.Join(rapid.SliceOfN(parts, 0, 6).Draw(t, "pattern"), "")
		text := rapid.StringOfN(rapid.RuneFrom([]rune("abc*")), 0, 8, -1).Draw(t, "text")
		want, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), text)
		automaton, err := Compile(pattern)
		if err != nil || accepts(automaton, text) != want {
			t.Fatalf("want %v, with the error %v", want, err)
		}
		for end := range len(text) {
			if matches, sure := automaton.Match(text[:end], true); sure && matches != want {
				t.Fatalf("cut after %d bytes, it is sure of %v", end, matches)
			}
		}
	})
}

func TestPatternsThatOnlyTheKernelHas(t *testing.T) {
	for pattern, text := range map[string]string{"[]a]": "]", "[a-]": "-", "[a": "[a", "!a*": "b", `a\`: `a\`} {
		automaton, err := Compile(pattern)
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
		if _, err := Compile(text); err != nil && !errors.Is(err, ErrTooInvolved) {
			t.Fatal(err)
		}
		automaton, err := Compile(Quote(text))
		if err != nil || !accepts(automaton, text) || accepts(automaton, text+"a") {
			t.Fatalf("%q is not equal to itself alone, with the error %v", text, err)
		}
	})
}
