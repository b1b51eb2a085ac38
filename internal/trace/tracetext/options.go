package tracetext

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// This file deals with the options of perf and ftrace that change what a line means.

// cutSampleColumns removes what `perf script -F +ip`, +addr, +sym and their kin
// print after an event's own fields. It starts with a number in hexadecimal.
func cutSampleColumns(fields string) string {
	start := 0
	place, _, closed := strings.Cut(fields, ")")
	if closed && isPlace(trimBlanks(place)) {
		start = len(place)
	}
	inString := false
	for at := start; at < len(fields); at++ {
		if fields[at] == '"' {
			inString = !inString && strings.HasSuffix(fields[:at], "=")
		}
		endsWord := isBlank(fields[at]) && (at == 0 || !isBlank(fields[at-1]))
		if endsWord && !inString && startsColumns(fields[at:], fields[:start]) {
			return fields[:at]
		}
	}
	return fields
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// startsColumns recognises the first of those columns, with the blanks before
// it: by its width, or because it repeats the address in the probe's place.
func startsColumns(text, place string) bool {
	const width = 16 // and ip has one more blank before it
	unpadded := strings.TrimLeft(text, blanks)
	digits, _ := cutFirstField(unpadded)
	if _, err := strconv.ParseUint(digits, 16, 64); err != nil {
		return false
	}
	padding := len(text) - len(unpadded)
	isAligned := padding+len(digits) == width || padding+len(digits) == width+1
	isKernelAddress := len(digits) == width && strings.HasPrefix(digits, "ffff")
	repeatsPlace := strings.HasSuffix(place, "("+digits) || strings.HasSuffix(place, "<- "+digits)
	return isAligned && padding > 1 || isKernelAddress || repeatsPlace
}

var timeOfDay = regexp.MustCompile(`[ \t]\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+$`)

// cutTimeOfDay removes the column of `perf script -F +tod`.
func cutTimeOfDay(text string) string {
	if !strings.Contains(text, ":") {
		return text
	}
	return trimBlanks(timeOfDay.ReplaceAllString(text, ""))
}

// With its option `fields`, ftrace prints every number twice: "i=0xff (255)".
var numberTwice = regexp.MustCompile(`^0x[0-9a-f]+ \(-?\d+\)$`)

var errFieldsOption = errors.New("it was printed with ftrace's option `fields`, which loses the values' types; " +
	"run `echo 0 > options/fields` in the tracing folder, and copy the trace again")

func (p *payload) hasFieldsOption() bool {
	for i, label := range p.labels {
		if label == "__probe_ip" || label == "__probe_func" {
			return true
		}
		if text := p.texts[i]; strings.HasSuffix(text, ")") && numberTwice.MatchString(text) {
			return true
		}
	}
	return false
}

var errDeltaTime = errors.New("its times are those since the event before, as `perf script --deltatime` prints them; " +
	"run perf script again without --deltatime")

// timeline notices times that are not readings of a clock.
type timeline struct {
	first, latest     int64
	byThread          map[int32]int64
	forward, backward int // the steps within threads
	// unordered says that some line's time is before that of an earlier line, in any thread.
	unordered bool
}

func (l *timeline) see(time int64, tid int32) {
	if l.byThread == nil {
		l.first, l.byThread = time, map[int32]int64{}
	}
	previous, seen := l.byThread[tid]
	switch {
	case tid <= 0: // the idle threads of all CPUs share one id, as do those that have exited
	case seen && time < previous:
		l.backward++
	case seen:
		l.forward++
	}
	l.unordered = l.unordered || time < l.latest
	l.byThread[tid], l.latest = time, max(l.latest, time)
}

// areDeltas is true if the text starts at zero and then goes back in time, since perf sorts what it
// prints. One that has been filtered starts anywhere, and its threads jump to and fro within its first seconds.
func (l *timeline) areDeltas() bool {
	const often, firstSeconds = 8, 10e9
	jumps := min(l.forward, l.backward)*often >= l.forward+l.backward
	return l.first == 0 && l.unordered || l.backward > 0 && jumps && l.latest < firstSeconds
}
