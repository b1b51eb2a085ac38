package ftrace

import "strings"

// matchGlob matches text, byte by byte, against a pattern of probe.Matches. With cut, more
// follows the text, and is not known.
func matchGlob(pattern, text string, cut bool) answer {
	// After a mismatch, the last star takes one more byte.
	afterStar, starEnd := -1, 0
	p := 0
	for t := 0; t < len(text); {
		switch size, matches := matchByte(pattern[p:], text[t]); {
		case strings.HasPrefix(pattern[p:], "*"):
			p++
			afterStar, starEnd = p, t
		case matches:
			p, t = p+size, t+1
		case afterStar < 0:
			return no
		default:
			starEnd++
			p, t = afterStar, starEnd
		}
	}
	rest := pattern[p:]
	onlyStarsLeft := strings.Trim(rest, "*") == ""
	switch {
	case !cut:
		return answerOf(onlyStarsLeft)
	case onlyStarsLeft && (rest != "" || afterStar == len(pattern)):
		return yes
	case rest == "" && afterStar < 0:
		return no
	}
	return maybe
}

// matchByte tests a byte against the first item of a pattern, and returns that item's size.
func matchByte(pattern string, c byte) (size int, matches bool) {
	switch {
	case pattern == "":
		return 0, false
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, pattern[1] == c
	case pattern[0] != '[':
		return 1, pattern[0] == c
	}
	set, negated := strings.CutPrefix(pattern[1:], "!")
	// A bracket that comes first is a member, and a set that never ends is plain text.
	end := strings.IndexByte(set[min(1, len(set)):], ']') + 1
	if end == 0 {
		return 1, c == '['
	}
	return len(pattern) - len(set) + end + 1, isInSet(set[:end], c) != negated
}

func isInSet(set string, c byte) bool {
	for set != "" {
		low, high, size := set[0], set[0], 1
		if len(set) > 2 && set[1] == '-' {
			high, size = set[2], 3
		}
		if low <= c && c <= high {
			return true
		}
		set = set[size:]
	}
	return false
}
