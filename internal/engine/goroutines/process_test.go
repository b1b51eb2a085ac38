package goroutines

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

const millisecond = int64(time.Millisecond)

// changes has the kinds of line in a script. Each line is "KIND GOROUTINE THREAD [WAKER]", and the
// lines are a millisecond apart, from 1.
var changes = map[string]change{
	"run": {from: runnable, to: running}, "park": {from: running, to: waiting}, "ready": {from: waiting, to: runnable},
	"resume": {from: waiting, to: running}, "exit": {from: running, to: 6}, "return": {from: inSyscall, to: runnable},
	"yield": {step: yielding, from: running, to: runnable}, "suspend": {step: suspending, from: running, to: waiting},
	"stop": {step: stoppingWorld, from: running, to: waiting}, "start": {step: startingWorld, from: waiting, to: running},
}

// historyOf plays a script, and spells the turns of goroutine 1.
func historyOf(script string) string {
	var j journal
	p, now := newProcess(0, &j), int64(0)
	for line := range strings.SplitSeq(script, ", ") {
		kind, numbers, _ := strings.Cut(line, " ")
		c := changes[kind]
		_, _ = fmt.Sscan(numbers, &c.goroutine, &c.on.TID, &c.waker)
		now += millisecond
		c.time = now
		if kind == "call" {
			p.noteCall(c.goroutine, c.on)
			p.countOpen(c.goroutine, 1)
		} else {
			p.apply(&c)
		}
	}
	p.cutOff(now + millisecond)
	names := [...]string{onThread: "on", parked: "parked", halted: "halted", woken: "woken", yielded: "yielded"}
	histories := j.takeHistories()
	var words []string
	for _, t := range histories[slices.IndexFunc(histories, func(h history) bool { return h.who.Task == 1 })].turns {
		word := fmt.Sprintf("%d-%d %s", t.From/millisecond, t.To/millisecond, names[t.state])
		if t.state == onThread {
			word += fmt.Sprint(" ", t.tid)
		} else if t.culprit != nil {
			word += fmt.Sprint(" by ", t.culprit.Goroutine)
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ")
}

func TestHistories(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"it changes threads", "run 1 7, park 1 7, ready 1 8 2, run 1 9", "1-2 on 7, 2-3 parked by 2, 3-4 woken, 4-5 on 9"},
		{"it was parked before tracing", "ready 1 7, run 1 7", "0-1 parked, 1-2 woken, 2-3 on 7"},
		{"it was running before tracing", "ready 2 7 1, exit 1 7", "0-2 on 7"},
		{"it only calls a function", "call 1 7, run 2 8", "0-3 on 7"},
		{"it still waits in a call", "call 1 7, park 1 7", "0-2 on 7, 2-3 parked"},
		{"others have its processor", "run 1 7, yield 1 7, run 2 7, park 2 7, run 1 7",
			"1-2 on 7, 2-3 yielded, 3-4 yielded by 2, 4-5 yielded, 5-6 on 7"},
		{"a system call loses its processor", "run 1 7, return 1 7, run 1 8", "1-2 on 7, 2-3 woken, 3-4 on 8"},
		{"it assists the collector", "run 1 7, park 1 7, resume 1 7 1", "1-2 on 7, 2-3 halted, 3-4 on 7"},
		{"its stack is scanned", "run 1 7, suspend 1 7, ready 1 8 2", "1-2 on 7, 2-3 halted by 2"},
		{"another stops the world", "run 1 7, stop 2 8, yield 1 7, start 2 8, run 1 7",
			"1-3 on 7, 3-4 halted by 2, 4-5 yielded, 5-6 on 7"},
		{"it stops the world", "run 1 7, stop 1 7, park 1 7, resume 1 7, start 1 7", "1-2 on 7, 2-5 halted, 5-6 on 7"},
		{"as Go 1.21 does", "run 1 7, park 1 7, stop 1 7, start 1 7, resume 1 7", "1-2 on 7, 2-4 halted, 4-6 on 7"},
		{"its coroutine parks", "run 1 7, park 2 7, run 3 7, ready 4 8 1", "4-5 on 8"},
	} {
		if got := historyOf(c.script); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
