// Package glob matches the patterns of filters, in a way that a BPF program can follow too.
package glob

import (
	"errors"
	"slices"
	"strings"
)

// Automaton reads a string a byte at a time, from state 0.
type Automaton []State

// State is one state of an Automaton.
type State struct {
	Next    [256]int
	Accepts bool // if the string ends here
}

// token is a part of a pattern: a star, or the bytes that one place can hold.
type token struct {
	star  bool
	bytes [256]bool
}

// maxStates is passed only by a pattern with a long run of ? after a *.
const maxStates = 4096

// ErrTooInvolved is the error for a pattern that needs too many states.
var ErrTooInvolved = errors.New("its pattern is too involved; use fewer wildcards")

// Compile makes the automaton for a pattern with *, ? and [a-z]. A backslash makes the next
// character plain, and a ! at its start turns the answer round.
func Compile(pattern string) (Automaton, error) {
	pattern, negated := strings.CutPrefix(pattern, "!")
	automaton, err := determinize(parsePattern(pattern))
	for i := range automaton {
		automaton[i].Accepts = automaton[i].Accepts != negated
	}
	return automaton, err
}

// Quote returns the pattern that matches only text.
func Quote(text string) string {
	var pattern []byte
	for _, b := range []byte(text) {
		pattern = append(pattern, '\\', b)
	}
	return string(pattern)
}

// Match says whether text matches. With cut, more of it follows that is not known, and so the
// answer may not be sure.
func (a Automaton) Match(text string, cut bool) (matches, sure bool) {
	at := 0
	for _, b := range []byte(text) {
		at = a[at].Next[b]
	}
	if !cut {
		return a[at].Accepts, true
	}
	// The answer is settled if every byte leads to one state, which no byte leaves.
	last := a[at].Next[0]
	leaves := func(next int) bool { return next != last }
	return a[last].Accepts, !slices.ContainsFunc(a[at].Next[:], leaves) && !slices.ContainsFunc(a[last].Next[:], leaves)
}

func literalToken(b byte) (t token) {
	t.bytes[b] = true
	return t
}

func parsePattern(pattern string) (tokens []token) {
	for pattern != "" {
		next, size := literalToken(pattern[0]), 1
		switch class, classSize := parseClass(pattern); {
		case pattern[0] == '*':
			next = token{star: true}
		case pattern[0] == '?':
			next = token{}.inverted()
		case pattern[0] == '\\' && len(pattern) > 1:
			next, size = literalToken(pattern[1]), 2
		case classSize > 0:
			next, size = class, classSize
		}
		tokens, pattern = append(tokens, next), pattern[size:]
	}
	return tokens
}

func (t token) inverted() token {
	for b, has := range t.bytes {
		t.bytes[b] = !has
	}
	return t
}

// parseClass reads [a-z_] or [!a-z_], in which a ] that comes first is a member. It
// gives a size of 0 if the pattern does not begin with a whole one.
func parseClass(pattern string) (class token, size int) {
	members, isClass := strings.CutPrefix(pattern, "[")
	members, inverted := strings.CutPrefix(members, "!")
	if !isClass || len(members) < 2 || !strings.Contains(members[1:], "]") {
		return token{}, 0
	}
	end := 1 + strings.IndexByte(members[1:], ']')
	size = len(pattern) - len(members) + end + 1
	for i := 0; i < end; i++ {
		low, high := members[i], members[i]
		if i+2 < end && members[i+1] == '-' {
			high = members[i+2]
			i += 2
		}
		for b := int(low); b <= int(high); b++ {
			class.bytes[b] = true
		}
	}
	if inverted {
		return class.inverted(), size
	}
	return class, size
}

// determinize makes a state for each set of places in the pattern that some string leads
// to. A set has a byte for each place, which is 1 if the place is in it.
func determinize(tokens []token) (Automaton, error) {
	var sets []string
	numbers := map[string]int{}
	numberOf := func(places []byte) int {
		for i := range tokens {
			if tokens[i].star && places[i] == 1 {
				clear(places[:i]) // the star can take whatever an earlier place could
				places[i+1] = 1
			}
		}
		number, known := numbers[string(places)]
		if !known {
			number = len(sets)
			sets = append(sets, string(places))
			numbers[sets[number]] = number
		}
		return number
	}
	places := make([]byte, len(tokens)+1)
	places[0] = 1
	numberOf(places)
	var states Automaton
	for len(states) < len(sets) {
		if len(sets) > maxStates {
			return nil, ErrTooInvolved
		}
		from := sets[len(states)]
		s := State{Accepts: from[len(tokens)] == 1}
		for b := range s.Next {
			advance(tokens, from, byte(b), places)
			s.Next[b] = numberOf(places)
		}
		states = append(states, s)
	}
	return states, nil
}

func advance(tokens []token, from string, b byte, to []byte) {
	clear(to)
	for i := range tokens {
		switch {
		case from[i] == 0:
		case tokens[i].star:
			to[i] = 1
		case tokens[i].bytes[b]:
			to[i+1] = 1
		}
	}
}
