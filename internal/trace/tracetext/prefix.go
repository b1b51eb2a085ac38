package tracetext

import (
	"math"
	"strconv"
	"strings"

	"probesh/internal/trace"
)

// prefix is who and when: the start of an event's line, in any of these forms.
//
//	Web Content-2-5101  (  5001) [005] DNZff  3541.873167:    ftrace; tgid and flags may be left out
//	Web Content-2  5001/5101 [005]  3541.873167012:           perf; all but tid and time may be left out
type prefix struct {
	thread trace.Thread
	cpu    uint16
	time   int64
}

// cutPrefix splits a line after its time. A thread's name may hold anything,
// so the columns are found from the time leftwards, and the name is what remains.
func cutPrefix(line string) (p prefix, rest string, ok bool) {
	// No prefix is this long, and the bound keeps a line of colons cheap.
	const longest = 256
	for colon, c := range line[:min(len(line), longest)] {
		if c != ':' {
			continue
		}
		before, stamp := cutLastField(line[:colon])
		p.time, ok = parseTime(stamp)
		if !ok {
			continue
		}
		p.thread.PID = trace.NoPID
		before, p.cpu = cutCPU(cutTimeOfDay(before))
		if p.parseThread(p.cutTGID(before)) {
			return p, trimBlanks(line[colon+1:]), true
		}
	}
	return prefix{}, "", false
}

// parseTime reads seconds with six to nine decimals, without rounding.
func parseTime(text string) (nanoseconds int64, ok bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) < 6 || len(fraction) > 9 {
		return 0, false
	}
	seconds, okSeconds := parseNumber(whole, math.MaxInt64/1_000_000_000-1)
	part, okPart := parseNumber(fraction, 999_999_999)
	for range 9 - len(fraction) {
		part *= 10
	}
	return seconds*1e9 + part, okSeconds && okPart
}

// cutCPU removes "[005]", and the flags after it.
func cutCPU(text string) (rest string, cpu uint16) {
	rest = text
	for range 2 {
		var field string
		rest, field = cutLastField(rest)
		if digits, bracketed := between(field, "[", "]"); bracketed {
			if n, ok := parseNumber(digits, trace.NoCPU-1); ok {
				return rest, uint16(n)
			}
		}
		// A number here is perf's tid, so brackets before it are in the name.
		if _, isID := parseID(field[strings.IndexByte(field, '/')+1:]); isID {
			break
		}
	}
	return text, trace.NoCPU
}

// cutTGID removes ftrace's "(  5001)", which is "(-------)" where unknown.
func (p *prefix) cutTGID(text string) string {
	open := strings.LastIndexByte(text, '(')
	if open < 0 || !strings.HasSuffix(text, ")") {
		return text
	}
	if pid, ok := parseID(trimBlanks(text[open+1 : len(text)-1])); ok {
		p.thread.PID = pid
	}
	return trimBlanks(text[:open])
}

func (p *prefix) parseThread(text string) (ok bool) {
	comm, ids := cutLastField(text)
	pid, tid, hasPID := strings.Cut(ids, "/")
	if !hasPID {
		tid = ids
	}
	p.thread.TID, ok = parseID(tid)
	if ok && hasPID {
		p.thread.PID, ok = parseID(pid)
	}
	if dash := strings.LastIndexByte(text, '-'); !ok && dash >= 0 {
		comm = text[:dash]
		p.thread.TID, ok = parseID(text[dash+1:])
	}
	p.thread.Comm = trimBlanks(comm)
	return ok
}

// parseID reads a process or thread id. perf writes -1 for one that has exited.
func parseID(text string) (int32, bool) {
	if text == "-1" {
		return -1, true
	}
	n, ok := parseNumber(text, math.MaxInt32)
	return int32(n), ok
}

// parseNumber reads plain decimal digits.
func parseNumber(text string, limit int64) (int64, bool) {
	if text == "" || text[0] < '0' || text[0] > '9' {
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n > limit {
		return 0, false
	}
	return n, true
}

const blanks = " \t"

func trimBlanks(text string) string { return strings.Trim(text, blanks) }

func cutLastField(text string) (rest, field string) {
	start := strings.LastIndexAny(text, blanks) + 1
	return trimBlanks(text[:start]), text[start:]
}

func cutFirstField(text string) (field, rest string) {
	if end := strings.IndexAny(text, blanks); end >= 0 {
		return text[:end], trimBlanks(text[end:])
	}
	return text, ""
}

// between returns what text holds between its start and its end, if it has them.
func between(text, start, end string) (string, bool) {
	text, hasStart := strings.CutPrefix(text, start)
	text, hasEnd := strings.CutSuffix(text, end)
	return text, hasStart && hasEnd
}
