package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// why records where the time of two busy servers goes, and then times the answer.
func (b *bench) why() error {
	server, err := newDatabase()
	if err != nil {
		return err
	}
	b.whyOn("Redis under redis-benchmark", "redis", 300_000)
	b.whyOn("Postgres under pgbench", filepath.Dir(server), 10_000)
	return b.whyAnswers()
}

func (b *bench) whyOn(title, server string, requests int) {
	with := func(tool, command string) trial {
		return trial{tool: tool, argv: []string{"bash", "why.sh", server, strconv.Itoa(requests), command}}
	}
	trials := []trial{with("probesh", b.probesh), with("perf", "perf"), with("no tracer", "none")}
	s := b.compare("why --pid: "+title+"; CPU is all but the server's", strconv.Itoa(requests), trials...)
	added := func(traced sample) float64 { return 100 * (ratio(traced.programCPU, s[2].programCPU) - 1) }
	fmt.Printf("  the server used %.2f s by itself\n", s[2].programCPU.Seconds())
	fmt.Printf("  perf added %.1f%% to that, and lost events %d times\n", added(s[1]), s[1].lost)
	b.atMost("added to the server's CPU time, %", added(s[0]), 10, s[0], s[2])
	b.atMost("lost", float64(s[0].lost), 0, s[0])
	b.atLeast("whole stacks, %", 100*ratio(s[0].whole, s[0].stacks), 99, s[0])
}

// whyAnswers times the answer for recordings of a busy Redis, of 10 and of 100 seconds.
func (b *bench) whyAnswers() error {
	var answers []sample
	for _, seconds := range []string{"10", "100"} {
		_, err := output("bash", "-c", `redis-server --port 0 --unixsocket redis.sock --save '' >/dev/null &
			trap 'kill $(jobs -p); wait' EXIT
			until [ -S redis.sock ]; do sleep 0.05; done
			server=$!
			redis-benchmark -s redis.sock -t set,get -l -q >/dev/null 2>&1 &
			"$0" why --pid $server --seconds "$1" --save why.trace`, b.probesh, seconds)
		if err != nil {
			return err
		}
		answer := trial{"probesh", []string{b.probesh, "why", "why.trace"}, `(turns) of work`}
		answers = append(answers, b.compare("why RECORDING: "+seconds+" s of Redis", "turns", answer)...)
	}
	b.atMost("the answer for 10 s, s", answers[0].wall.Seconds(), 1, answers[0])
	b.atMost("time for ten times that, ×", ratio(answers[1].wall, answers[0].wall), 12, answers...)
	b.atMost("memory for ten times that, ×", ratio(answers[1].memory, answers[0].memory), 12, answers...)
	return os.Remove("why.trace")
}
