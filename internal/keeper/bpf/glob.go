package bpf

import (
	"errors"
	"strings"

	"probesh/internal/probe"
)

// state is a state of an automaton that reads a string a byte at a time, from state 0.
type state struct {
	next    [256]int
	accepts bool // if the string ends here
}

// token is a part of a pattern: a star, or the bytes that one place can hold.
type token struct {
	star  bool
	bytes [256]bool
}

// maxStates is passed only by a pattern with a long run of ? after a *.
const maxStates = 4096

// ErrPattern is the error for a filter that no program can apply.
var ErrPattern = errors.New("its pattern is too involved; use fewer wildcards")

// compile makes the automaton for a comparison of a string with some text.
func compile(op probe.Test, text string) ([]state, error) {
	var tokens []token
	negated := op == probe.Unequal
	if op == probe.Matches {
		text, negated = strings.CutPrefix(text, "!")
		tokens = parsePattern(text)
	} else {
		for i := range len(text) {
			tokens = append(tokens, literalToken(text[i]))
		}
	}
	states, err := determinize(tokens)
	for i := range states {
		states[i].accepts = states[i].accepts != negated
	}
	return states, err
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
func determinize(tokens []token) ([]state, error) {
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
	var states []state
	for len(states) < len(sets) {
		if len(sets) > maxStates {
			return nil, ErrPattern
		}
		from := sets[len(states)]
		s := state{accepts: from[len(tokens)] == 1}
		for b := range s.next {
			advance(tokens, from, byte(b), places)
			s.next[b] = numberOf(places)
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
