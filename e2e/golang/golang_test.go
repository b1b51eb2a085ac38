// Package golang tests what probesh says of a Go server's calls, against the runtime's own
// trace of the same run.
package golang

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// A plant is a path of the server, and the wait that serve has there.
type plant struct {
	path, reason string
	// runtimeReason is the runtime's name for it, if its trace has a wait.
	runtimeReason string
	// line and culpritLine are comments in the server's source.
	line, culpritLine string
}

var plants = []plant{
	{"/lock", "lock", "sync", "locking", "holding"},
	{"/channel", "channel", "chan receive", "receiving", "producing"},
	{"/socket", "socket", "network", "reading", ""},
	{"/sleep", "sleep", "sleep", "sleeping", ""},
	{"/collect", "gc", "", "collecting", ""},
	{"/stopped", "gc", "", "", "stopping"},
}

// call and cause are what causes.star prints.
type call struct {
	Goroutine, NS int64
	Causes        []cause
}

type cause struct {
	State, Reason, Source string
	NS, Culprit           int64
	Meanwhile             []cause
}

func buildServer(t *testing.T, env ...string) string {
	return testrig.Compile(t, testrig.Fixture{
		Compiler: "go", Files: []string{"testdata/server.go"}, Flags: []string{"-ldflags=-s -w"},
		Env: append([]string{"CGO_ENABLED=0"}, env...),
	})
}

// run asks the server for each path once, and returns both accounts of the calls. The runtime
// has none of the last, which must be /stopped.
func run(t *testing.T, engine, server string, paths []string) (calls []call, truths []*runtimeCall) {
	recorded := filepath.Join(t.TempDir(), "runtime.trace")
	command := []string{"--engine", engine, "testdata/causes.star", server, "-trace", recorded}
	result := testrig.Run(t, append(command, paths...)...)
	if err := json.Unmarshal([]byte(result.Stdout), &calls); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	truths = append(readRuntimeTrace(t, recorded), &runtimeCall{})
	if len(calls) != len(paths) || len(truths) != len(paths) {
		t.Fatalf("of %d calls, probesh saw %d and the runtime %d", len(paths), len(calls), len(truths))
	}
	return calls, truths
}

func plantedPaths() (paths []string) {
	for _, p := range plants {
		paths = append(paths, p.path)
	}
	return paths
}

// find returns the cause that has a reason, at the line with a comment, or at any line for "".
func find(t *testing.T, causes []cause, reason, comment string) cause {
	t.Helper()
	lines := strings.Split(testrig.ReadFile(t, "testdata/server.go"), "\n")
	number := 1 + slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, " // "+comment) })
	for _, c := range causes {
		if c.Reason == reason && (comment == "" || strings.HasSuffix(c.Source, fmt.Sprint("server.go:", number))) {
			return c
		}
	}
	t.Fatalf("no cause is %s at line %d: %+v", reason, number, causes)
	return cause{}
}

func (p plant) check(t *testing.T, got call, truth *runtimeCall) {
	if truth.goroutine != 0 && got.Goroutine != int64(truth.goroutine) {
		t.Errorf("it ran in goroutine %d, and by the runtime in %d", got.Goroutine, truth.goroutine)
	}
	var sum int64
	for _, c := range got.Causes {
		sum += c.NS
	}
	if sum != got.NS {
		t.Errorf("its causes add up to %d ns of %d", sum, got.NS)
	}
	wait := find(t, got.Causes, p.reason, p.line)
	if _, seen := truth.parked[p.runtimeReason]; wait.State != "blocked" || p.runtimeReason != "" && !seen {
		t.Errorf("probesh has %+v, and the runtime %v", wait, truth.parked)
	}
	switch {
	case p.culpritLine == "":
	case p.reason == "gc":
		find(t, wait.Meanwhile, "gc", p.culpritLine)
	default:
		// The culprit begins its sleep only when serve is parked.
		if waker := truth.wakers[p.runtimeReason]; wait.Culprit != int64(waker) || wait.NS < int64(20*time.Millisecond) {
			t.Errorf("got %+v, and the runtime's waker is goroutine %d", wait, waker)
		}
		find(t, wait.Meanwhile, "sleep", p.culpritLine)
	}
}

func checkPlants(t *testing.T, calls []call, truths []*runtimeCall) {
	for i, p := range plants {
		t.Run(p.path[1:], func(t *testing.T) { p.check(t, calls[i], truths[i]) })
	}
}

func TestEachWaitOfAStrippedServerHasItsReasonAndCulprit(t *testing.T) {
	for _, engine := range []string{"bpf", "ftrace"} {
		t.Run(engine, func(t *testing.T) {
			calls, truths := run(t, engine, buildServer(t), plantedPaths())
			checkPlants(t, calls, truths)
		})
	}
}
