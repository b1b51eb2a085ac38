package main

import (
	"errors"
	"fmt"
	"strconv"
)

const libc = "/lib/x86_64-linux-gnu/libc.so.6"

func (b *bench) startup() error {
	ls := []string{"/bin/ls", "/"}
	offset, err := offsetOf(libc, libc, "malloc")
	if err != nil {
		return err
	}
	floor := raw(libc, offset, ls)
	truth, err := output(floor.argv...)
	if err != nil {
		return err
	}
	s := b.compare("startup: the whole command, count malloc in ls /", find(`answer=(\d+)`, truth),
		b.bundled("count", "libc", "malloc", ls),
		bpftraceCount(libc, "malloc", ls),
		perf("stat", libc, []string{"malloc"}, ls),
		gdb(`(?s)malloc.*already hit (\d+)`, []string{
			"catch load libc.so", "run", "break *__libc_malloc", "ignore 2 1000000", "continue", "info breakpoints 2",
		}, ls...),
		floor)
	b.atLeast("faster than bpftrace, ×", ratio(s[1].wall, s[0].wall), 3, s[:2]...)
	b.atMost("memory, MB", float64(s[0].memory)/1e6, 30, s[0])
	return nil
}

func (b *bench) functions() error {
	const peersAt = 100 // they take minutes over 1,000
	name := func(i int) string { return fmt.Sprint("step", i) }
	ours := map[int]sample{}
	for _, n := range []int{1, peersAt, 1000, 10_000} {
		program, err := assemble(fmt.Sprint("functions", n), n, name)
		if err != nil {
			return err
		}
		trials := []trial{b.script(`
probes = arm(functions(argv[0], "step*"))
trace = read_trace(until = launch(argv))
print("answer=%d" % len([p for p in probes if trace.count(p) == 1]))`, program)}
		if n == peersAt {
			var names []string
			for i := range n {
				names = append(names, name(i))
			}
			command := []string{program}
			trials = append(trials, bpftraceCount(program, "step*", command), perf("stat", program, names, command))
		}
		ours[n] = b.compare(fmt.Sprintf("functions: arm, run and remove %d", n), strconv.Itoa(n), trials...)[0]
	}
	b.atMost("time for 1,000 over that for one, ×", ratio(ours[1000].wall, ours[1].wall), 3, ours[1], ours[1000])
	b.linear(ours[1000], ours[10_000])
	return nil
}

func (b *bench) calls() error {
	const n = 2_000_000
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	command := func(calls int) []string { return []string{program, "plain", strconv.Itoa(calls)} }
	terse := perf("terse", program, []string{"plain"}, command(n))
	terse.tool = "perf -F"
	s := b.compare("calls: 2 million with returns, down to percentiles; CPU is the tracer's alone", strconv.Itoa(n),
		b.bundled("latency", program, "plain", command(n)),
		perf("record", program, []string{"plain"}, command(n)),
		terse,
		bpftrace(fmt.Sprintf(`uprobe:%s:plain /pid == cpid/ { @start[tid] = nsecs }
			uretprobe:%[1]s:plain /@start[tid]/ { @ns = hist(nsecs - @start[tid]); @ = count() }`, program), command(n)))
	b.atLeast("less CPU than perf, ×", ratio(s[1].cpu, s[0].cpu), 8, s[:2]...)
	b.atLeast("less CPU than perf -F, ×", ratio(s[2].cpu, s[0].cpu), 8, s[0], s[2])
	b.atMost("bytes an event", float64(s[0].memory)/(2*n), 60, s[0])

	large := b.compare("calls: 20 million", strconv.Itoa(10*n), b.bundled("latency", program, "plain", command(10*n)))[0]
	b.atMost("bytes an event", float64(large.memory)/(20*n), 60, large)
	b.linear(s[0], large)
	return nil
}

func (b *bench) hit() error {
	const calls = "200000"
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	cost := func(function, first string) (ours, theirs sample, err error) {
		offset, err := offsetOf(program, program, function)
		if err != nil {
			return ours, theirs, err
		}
		command := []string{program, function, calls}
		s := b.compare("hit: the cost to a function that begins with "+first, calls,
			b.bundled("count", program, function, command),
			raw(program, offset, command),
			bpftraceCount(program, function, command))
		return s[0], s[1], nil
	}
	ours, theirs, err := cost("plain", "push")
	if err != nil {
		return err
	}
	b.atMost("cost over that of raw tracefs, ×", ratio(ours.call, theirs.call), 1.1, ours, theirs)
	if ours, theirs, err = cost("guarded", "endbr64; push"); err != nil {
		return err
	}
	b.atLeast("cheaper than raw tracefs, ×", ratio(theirs.call, ours.call), 3, ours, theirs)
	return nil
}

// idle has the traced program itself watch its parent and the keeper, so that
// neither start-up nor teardown is counted.
func (b *bench) idle() error {
	const seconds = 5
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	text, err := output(b.probesh, "count", program, "plain", "--", "sh", "idle.sh", strconv.Itoa(seconds))
	if err != nil {
		return err
	}
	if number(`processes=(\d+)`, text) != 2 {
		return errors.New("the shell and its keeper were not found:\n" + text)
	}
	held := float64(number(`memory_kb=(\d+)`, text)<<10) / 1e6
	fmt.Printf("\nidle: %d s with a probe armed; the shell and the keeper together hold %.0f MB\n", seconds, held)
	b.atMost("CPU, % of one core", float64(number(`cpu_ns=(\d+)`, text))/(seconds*1e9)*100, 0.1)
	return nil
}
