package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
)

// timed measures what a call with its return costs the program, in an ordinary function.
func (b *bench) timed() error {
	const calls = "200000"
	program := os.Getenv("HOME") + "/ordinary"
	if _, err := output("gcc", "-O2", "-fstack-protector-strong", "-o", program, "calls.c"); err != nil {
		return err
	}
	for _, function := range []string{"ordinary", "roomy"} {
		command := []string{program, function, calls}
		s := b.compare("timed: the cost to "+function+"(), which has a stack protector and calls through a pointer", calls,
			b.bundled("latency", program, function, command).onBoth(bpftraceLatency(program, function, command))...)
		b.atMost("cost over bpftrace's, ×", ratio(s[0].call, s[2].call), 1, s[0], s[2])
	}
	return nil
}

// busiest times the functions that Postgres calls most, all at once.
func (b *bench) busiest() error {
	const functions = 100
	server, err := newDatabase()
	if err != nil {
		return err
	}
	command := []string{"bash", "postgres.sh", filepath.Dir(server), "run"}
	text, err := output(slices.Concat([]string{b.probesh, "-c", `
names = {f.name: f for f in functions(argv[0], "*") if len(f.sites) == 1}
arm(names, events = False, partial = True)
trace = read_trace(until = launch(argv[1:], stdout = "/dev/null"), check = False)
print("names=" + ",".join(sorted(trace.names, key = lambda name: -trace.count(name))))`, server}, command)...)
	if err != nil {
		return err
	}
	names := strings.Split(find(`names=(\S+)`, text), ",")
	names = names[:min(functions, len(names))]

	ours := b.script(`
arm([resolve(argv[0], name) for name in argv[1].split(",")], ret = True)
trace = read_trace(until = launch(argv[2:]))
print("timed=%d" % trace.count())`,
		append([]string{server, strings.Join(names, ",")}, command...)...)
	at := func(kind string) string {
		place := kind + ":" + server + ":"
		return place + strings.Join(names, ","+place)
	}
	theirs := bpftrace(at("uprobe")+" { @start[tid] = nsecs } "+at("uretprobe")+" { @ns = hist(nsecs - @start[tid]) }",
		append([]string{"/bin/bash"}, command[1:]...))
	trials := []trial{ours.on("bpf"), theirs, {tool: "no tracer", argv: command}}
	for i := range trials {
		trials[i].answer = `actually processed: (\d+)`
	}
	s := b.compare(fmt.Sprintf("busiest: time the %d functions that Postgres calls most", len(names)), "3000", trials...)
	each := func(traced sample) float64 {
		return float64((traced.programCPU - s[2].programCPU).Microseconds()) / float64(s[0].timed)
	}
	fmt.Printf("  a call costs %.1f µs, and under bpftrace %.1f µs\n", each(s[0]), each(s[1]))
	b.atMost("mean cost over bpftrace's, ×", each(s[0])/each(s[1]), 1.5, s...)
	for _, path := range append([]string{server}, b.otherServers...) {
		if err := printUnstepped(path, names); err != nil {
			return err
		}
	}
	return nil
}

// printUnstepped says how many of some functions are timed without a single step.
func printUnstepped(path string, names []string) error {
	library := symbols.NewLibrary(symbols.Options{})
	file, err := library.Open(path, "")
	if err != nil {
		return err
	}
	var planned, atEntry, anywhere int
	for _, name := range names {
		sym, err := library.Resolve(path, name, symbols.ResolveOptions{})
		if err != nil {
			continue
		}
		timed, err := plan.Build(sym, plan.Options{Return: true})
		if err != nil {
			continue
		}
		planned++
		isStepped := func(site probe.Site) bool { return site.Run == probe.Stepped }
		if !isStepped(timed.Sites[0]) {
			atEntry++
		}
		if !slices.ContainsFunc(timed.Sites, isStepped) {
			anywhere++
		}
	}
	fmt.Printf("  on %v, of %d: %d need no step at the entry, and %d none at all\n",
		file.File.Arch, planned, atEntry, anywhere)
	return nil
}

// tree sets what it costs Redis against latency, and the cost that each gives against the truth.
func (b *bench) tree() error {
	const requests = "300000"
	run := func(tool string) trial {
		return trial{tool: "probesh " + tool, argv: []string{"bash", "redis.sh", requests, b.probesh, tool}}
	}
	untraced := trial{tool: "no tracer", argv: []string{"bash", "redis.sh", requests}}
	s := b.compare("tree: Redis's call under redis-benchmark, with one KEYS, which tree must find", requests,
		run("latency"), run("tree"), untraced)
	b.atMost("Redis's CPU time under tree over that under latency, ×", ratio(s[1].call, s[0].call), 1.15, s...)
	for i, tool := range []string{"latency", "tree"} {
		said, truth := float64(s[i].costPerMille)/1000, ratio(s[i].call, s[2].call)-1
		b.atMost("factor between "+tool+"'s cost and the truth", max(said/truth, truth/said), 1.5, s[i], s[2])
	}
	return nil
}
