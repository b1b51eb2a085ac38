package main

import (
	"errors"
	"fmt"
	"slices"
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
		b.bundled("count", "libc", "malloc", ls).onBoth(
			bpftraceCount(libc, "malloc", ls),
			perf("stat", libc, []string{"malloc"}, ls),
			gdb(`(?s)malloc.*already hit (\d+)`, []string{
				"catch load libc.so", "run", "break *__libc_malloc", "ignore 2 1000000", "continue", "info breakpoints 2",
			}, ls...),
			floor)...)
	b.atLeast("faster than bpftrace, ×", ratio(s[2].wall, s[0].wall), 7, s[0], s[2])
	b.atMost("memory, MB", float64(s[0].memory)/1e6, 30, s[0])
	return nil
}

func (b *bench) functions() error {
	const peersAt = 100 // they take minutes over 1,000
	name := func(i int) string { return fmt.Sprint("step", i) }
	by := map[int][]sample{}
	for _, n := range []int{1, peersAt, 1000, 10_000} {
		program, err := assemble(fmt.Sprint("functions", n), n, name)
		if err != nil {
			return err
		}
		command := []string{program}
		const countedOnce = `"$0" count --json "$1" 'step*' -- "$1" | grep -o '"calls": *1\b' | echo "answer=$(wc -l)"`
		trials := trial{argv: []string{"sh", "-c", countedOnce, b.probesh, program}}.onBoth()
		if n <= peersAt {
			var names []string
			for i := range n {
				names = append(names, name(i))
			}
			trials = append(trials, bpftraceCount(program, "step*", command), perf("stat", program, names, command))
		}
		by[n] = b.compare(fmt.Sprintf("functions: the whole command, count %d", n), strconv.Itoa(n), trials...)
	}
	many, theirOne := by[10_000][0], by[1][2]
	b.atMost("time for 10,000 over bpftrace's for one, ×", ratio(many.wall, theirOne.wall), 1, many, theirOne)
	b.linear(by[1000][0], many)
	one, thousand := by[1][1], by[1000][1]
	b.atMost("ftrace's time for 1,000 over that for one, ×", ratio(thousand.wall, one.wall), 3, one, thousand)
	return nil
}

const manyCalls = 2_000_000

// latency times so many calls with their returns, shared among some processes.
func (b *bench) latency(program string, calls, processes int) (trial, []string) {
	command := []string{program, "plain", strconv.Itoa(calls / processes), strconv.Itoa(processes)}
	return b.bundled("latency", program, "plain", command), command
}

func (b *bench) calls() error {
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	ours, command := b.latency(program, manyCalls, 1)
	terse := perf("terse", program, []string{"plain"}, command)
	terse.tool = "perf -F"
	s := b.compare("calls: 2 million with returns, down to percentiles; CPU is the tracer's alone",
		strconv.Itoa(manyCalls), ours.onBoth(terse, bpftraceLatency(program, "plain", command))...)
	b.atMost("CPU over the ftrace engine's, ×", ratio(s[0].cpu, s[1].cpu), 1, s[:2]...)
	b.atLeast("less CPU than perf -F, ×", ratio(s[2].cpu, s[0].cpu), 8, s[0], s[2])
	b.atMost("bytes an event", float64(s[0].memory)/(2*manyCalls), 60, s[0])

	ours, command = b.latency(program, manyCalls, 2)
	s = b.compare("calls: the same from two processes, which keep two CPUs busy",
		strconv.Itoa(manyCalls), ours.onBoth(bpftraceLatency(program, "plain", command))...)
	b.atMost("CPU over the ftrace engine's, ×", ratio(s[0].cpu, s[1].cpu), 1, s[:2]...)
	return nil
}

func bpftraceLatency(program, function string, command []string) trial {
	return bpftrace(fmt.Sprintf(`uprobe:%s:%s { @start[tid] = nsecs }
		uretprobe:%[1]s:%[2]s /@start[tid]/ { @ns = hist(nsecs - @start[tid]); @ = count() }`,
		program, function), command)
}

func (b *bench) scale() error {
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	var s []sample
	for _, n := range []int{manyCalls, 10 * manyCalls} {
		ours, _ := b.latency(program, n, 1)
		s = append(s, b.compare(fmt.Sprintf("scale: %d calls with returns", n), strconv.Itoa(n), ours)...)
	}
	b.atMost("bytes an event", float64(s[1].memory)/(20*manyCalls), 60, s[1])
	b.linear(s[0], s[1])
	return nil
}

func (b *bench) hit() error {
	const calls = "200000"
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	// cost returns the samples of bpf, ftrace, raw tracefs and bpftrace.
	cost := func(function, first string) ([]sample, error) {
		offset, err := offsetOf(program, program, function)
		if err != nil {
			return nil, err
		}
		command := []string{program, function, calls}
		ours := b.bundled("count", program, function, command)
		return b.compare("hit: the cost to a function that begins with "+first, calls,
			ours.onBoth(raw(program, offset, command), bpftraceCount(program, function, command))...), nil
	}
	s, err := cost("plain", "push")
	if err != nil {
		return err
	}
	b.atMost("cost over bpftrace's, ×", ratio(s[0].call, s[3].call), 1, s[0], s[3])
	b.atMost("ftrace's cost over that of raw tracefs, ×", ratio(s[1].call, s[2].call), 1.1, s[1], s[2])
	if s, err = cost("guarded", "endbr64; push"); err != nil {
		return err
	}
	b.atLeast("cheaper than raw tracefs, ×", ratio(s[2].call, s[0].call), 3, s[0], s[2])
	return nil
}

// minute shows that counting for long takes no more memory than counting briefly.
func (b *bench) minute() error {
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	briefly, long := []string{program, "plain", "2s"}, []string{program, "plain", "60s"}
	short := b.compare("minute: count for 2 s at full speed; CPU is the tracer's alone", programsCount,
		b.bundled("count", program, "plain", briefly).onBoth(bpftraceCount(program, "plain", briefly))...)[0]
	whole := b.compare("minute: count for 60 s", programsCount, b.bundled("count", program, "plain", long).on("bpf"))[0]
	b.atMost("memory over that for 2 s, ×", ratio(whole.memory, short.memory), 1.2, short, whole)
	b.atMost("CPU, % of one core", 100*ratio(whole.cpu, whole.wall), 1, whole)
	return nil
}

// bystander times the calls of a process that runs the probed file, but is not traced.
func (b *bench) bystander() error {
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	const traced = "1000"
	command := []string{program, "beside", traced}
	ours := b.bundled("count", program, "plain", command)
	ours.argv = slices.Insert(ours.argv, 1, "--no-children")
	s := b.compare("bystander: the cost of a call to a child that is not traced", traced,
		ours.onBoth(bpftraceCount(program, "plain", command), trial{"no tracer", command, `truth=(\d+)`})...)
	// A breakpoint costs a thousand or more, so this leaves room for noise alone.
	b.atMost("added to a call, ns", float64(s[0].call-s[3].call), 10, s[0], s[3])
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
