package main

import (
	"fmt"
	"strconv"
)

const recordNested = `
arm(resolve(argv[1], "outer"), args = {"kind": "arg0"}, ret = True)
arm(resolve(argv[1], "inner"), ret = True)
read_trace(until = launch(argv[1:])).save(argv[0])`

// analyse counts each call of outer() through its group, and each of inner() through its parent.
const analyse = `
trace = load_trace(argv[0])
calls = 0
for group in trace.group("outer", "kind").values():
    timing = stats(group.durations("outer"))
    if timing.p(99.9) <= timing.max and group.total("outer") == timing.total:
        calls += timing.n
for span in trace.spans("outer"):
    if span.self_time < span.duration:
        calls += len(span.children)
print("answer=%d" % calls)`

// analysis works on recordings, so that the traced program's time is not in it.
func (b *bench) analysis() error {
	program, err := compile("nested.c")
	if err != nil {
		return err
	}
	var costs []sample
	for _, n := range []int{1_000_000, 10_000_000} {
		calls, recording := strconv.Itoa(n), fmt.Sprint("nested", n, ".trace")
		if _, err := output(b.script(recordNested, recording, program, calls).argv...); err != nil {
			return err
		}
		title := "analysis: load, group, rank and nest " + calls + " calls"
		costs = append(costs, b.compare(title, calls, b.script(analyse, recording))[0])
	}
	small, large := costs[0], costs[1]
	b.atMost("time for ten times the calls, ×", ratio(large.wall, small.wall), 12, small, large)
	b.atMost("memory for ten times the calls, ×", ratio(large.memory, small.memory), 12, small, large)
	return nil
}
