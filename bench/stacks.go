package main

import (
	"errors"
	"fmt"
	"path/filepath"
)

// newDatabase makes one for pgbench, and returns the path of the server.
func newDatabase() (server string, err error) {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		return "", errors.New("it needs Debian's postgresql package")
	}
	server = servers[len(servers)-1]
	_, err = output("bash", "postgres.sh", filepath.Dir(server), "init")
	return server, err
}

// stacks records a stack at each lock that Postgres takes under pgbench.
func (b *bench) stacks() error {
	server, err := newDatabase()
	if err != nil {
		return err
	}
	command := []string{"bash", "postgres.sh", filepath.Dir(server), "run"}
	trials := b.script(`
arm(resolve(argv[0], "LWLockAcquire"), stack = True)
trace = read_trace(until = launch(argv[1:]))
whole = len([event for event in trace.events() if not event.stack.truncated])
print("stacks=%d whole=%d lost=%d" % (len(trace.events()), whole, trace.lost))`,
		append([]string{server}, command...)...,
	).onBoth(perf("stacks", server, []string{"LWLockAcquire"}, command), trial{tool: "no tracer", argv: command})
	for i := range trials {
		trials[i].answer = `actually processed: (\d+)`
	}
	s := b.compare("stacks: LWLockAcquire in Postgres under pgbench; CPU is the tracer's alone", "3000", trials...)

	// microseconds returns the CPU time that a hit added to Postgres.
	microseconds := func(traced sample) float64 {
		hits := float64(traced.stacks+traced.lost) / float64(traced.runs)
		return float64((traced.programCPU - s[3].programCPU).Microseconds()) / hits
	}
	for i, traced := range s[:3] {
		fmt.Printf("  %-14s %d stacks, %.2f%% whole, %d lost; %.1f µs a hit\n",
			trials[i].tool, traced.stacks, 100*ratio(traced.whole, traced.stacks), traced.lost, microseconds(traced))
	}
	b.atLeast("whole, %", 100*ratio(s[0].whole, s[0].stacks), 99.9, s[0])
	b.atMost("lost", float64(s[0].lost), 0, s[0])
	b.atMost("cost over the ftrace engine's, ×", microseconds(s[0])/microseconds(s[1]), 0.5, s[0], s[1], s[3])
	return nil
}
