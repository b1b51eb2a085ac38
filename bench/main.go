// Bench runs probesh beside bpftrace, perf, gdb and raw tracefs on the same
// work, checks every answer, and prints the ratios. docs/performance.md has
// the method. It needs root and x86-64.
//
//	bench PROBESH [ROW...]
package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

//go:embed testdata
var testdata embed.FS

// A row is one kind of work, which can be run alone by its name.
type row struct {
	name string
	run  func(*bench) error
}

var rows = []row{
	{"startup", (*bench).startup},
	{"resolve", (*bench).resolve},
	{"argument", (*bench).argument},
	{"functions", (*bench).functions},
	{"calls", (*bench).calls},
	{"analysis", (*bench).analysis},
	{"hit", (*bench).hit},
	{"timed", (*bench).timed},
	{"busiest", (*bench).busiest},
	{"tree", (*bench).tree},
	{"minute", (*bench).minute},
	{"bystander", (*bench).bystander},
	{"stacks", (*bench).stacks},
	{"why", (*bench).why},
	{"watch", (*bench).watch},
	{"symbols", (*bench).symbols},
	{"idle", (*bench).idle},
	{"remote", (*bench).remote},
}

// onRequest are the rows that take too long to be run unasked.
var onRequest = []row{{"scale", (*bench).scale}, {"restarts", (*bench).restarts}}

// A bench is one run, in a scratch folder that is the current one.
type bench struct {
	probesh string
	// otherServers are builds of Postgres for other architectures, from $BENCH_POSTGRES.
	otherServers []string
	// wrong counts probesh's wrong answers, and missed its missed targets.
	wrong, missed int
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 3 && args[0] == relayArg {
		return runRelay(args[2])
	}
	if len(args) == 0 || os.Geteuid() != 0 || runtime.GOARCH != "amd64" {
		return errors.New("usage, as root on x86-64: bench PROBESH [ROW...]")
	}
	chosen, err := choose(args[1:])
	if err != nil {
		return err
	}
	b := &bench{otherServers: filepath.SplitList(os.Getenv("BENCH_POSTGRES"))}
	if b.probesh, err = filepath.Abs(args[0]); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "probesh-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := enter(dir); err != nil {
		return err
	}
	describeMachine()
	for _, r := range chosen {
		began := time.Now()
		if err := r.run(b); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		fmt.Printf("  (%s took %.0f s)\n", r.name, time.Since(began).Seconds())
	}
	fmt.Printf("\nwrong answers from probesh: %d; targets missed: %d\n", b.wrong, b.missed)
	if b.wrong > 0 {
		return errors.New("a wrong answer makes its timing worthless")
	}
	return nil
}

func choose(names []string) ([]row, error) {
	if len(names) == 0 {
		return rows, nil
	}
	var known []string
	all := slices.Concat(rows, onRequest)
	for _, r := range all {
		known = append(known, r.name)
	}
	var chosen []row
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; choose from %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// enter gives every tool the same plain surroundings.
func enter(dir string) error {
	files, err := fs.Sub(testdata, "testdata")
	if err != nil {
		return err
	}
	path := os.Getenv("PATH")
	os.Clearenv()
	if _, err := os.Stat("/sys/kernel/tracing/uprobe_events"); err != nil {
		if err := unix.Mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, ""); err != nil {
			return fmt.Errorf("cannot mount tracefs: %w", err)
		}
	}
	return errors.Join(
		os.CopyFS(dir, files), os.Chdir(dir),
		os.Setenv("PATH", path), os.Setenv("HOME", dir), os.Setenv("LANG", "C.UTF-8"),
		// What a tool leaves running comes to us, so that its cost is counted.
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
	)
}

func describeMachine() {
	text, _ := output("sh", "-c", `sed -n 's/^model name\s*: //p' /proc/cpuinfo | head -1; uname -sr
		bpftrace --version; perf --version; gdb --version | head -1`)
	fmt.Printf("%d CPUs: %s\n", runtime.NumCPU(), strings.ReplaceAll(strings.TrimSpace(text), "\n", "; "))
}
