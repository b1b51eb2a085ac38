package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A trial is one tool's way to do a piece of work.
type trial struct {
	tool string
	argv []string
	// answer finds the answer in the output, as its first group; the default
	// takes what follows "answer=".
	answer string
}

// A sample is what one run cost, or the median of several.
type sample struct {
	// wall lasts until the last process that the tool started has ended.
	wall time.Duration
	// cpu is that of all those processes, less the traced program's if it says.
	cpu time.Duration
	// memory is the peak resident size of the largest of them, in bytes.
	memory int64
	// call is what one call took in the traced program, if it says.
	call time.Duration
	// fault is why the run does not count.
	fault error
}

// measure runs a trial once, and checks that it answers want.
func (t trial) measure(want string) sample {
	log, err := os.Create("log")
	if err != nil {
		return sample{fault: err}
	}
	defer log.Close()
	cmd := exec.Command(t.argv[0], t.argv[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	start := time.Now()
	runErr := cmd.Run()
	if cmd.ProcessState == nil {
		return sample{fault: runErr}
	}
	var s sample
	s.add(cmd.ProcessState.SysUsage().(*syscall.Rusage))
	s.addOrphans()
	s.wall = time.Since(start)

	text, err := os.ReadFile("log")
	s.cpu -= time.Duration(number(`cpu_ns=(\d+)`, string(text)))
	s.call = time.Duration(number(`call_ns=(\d+)`, string(text)))
	got := find(cmp.Or(t.answer, `answer=(\S+)`), string(text))
	if err = errors.Join(runErr, err); err != nil || got == "" {
		s.fault = fmt.Errorf("%w: %q", cmp.Or(err, errors.New("no answer")), text[max(0, len(text)-300):])
	} else if got != want {
		s.fault = fmt.Errorf("answered %s, not %s", got, want)
	}
	return s
}

func (s *sample) add(usage *syscall.Rusage) {
	s.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	s.memory = max(s.memory, usage.Maxrss<<10)
}

func (s *sample) addOrphans() {
	for {
		var usage syscall.Rusage
		if _, err := syscall.Wait4(-1, nil, 0, &usage); err == nil {
			s.add(&usage)
		} else if !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

// median takes each quantity's own median. One faulty run spoils the lot.
func median(samples []sample) sample {
	of := func(quantity func(sample) int64) int64 {
		var values []int64
		for _, s := range samples {
			values = append(values, quantity(s))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	m := sample{
		wall:   time.Duration(of(func(s sample) int64 { return int64(s.wall) })),
		cpu:    time.Duration(of(func(s sample) int64 { return int64(s.cpu) })),
		call:   time.Duration(of(func(s sample) int64 { return int64(s.call) })),
		memory: of(func(s sample) int64 { return s.memory }),
	}
	for _, s := range samples {
		m.fault = cmp.Or(m.fault, s.fault)
	}
	return m
}

// find returns the first group of a pattern's first match.
func find(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// number is like find, and 0 without a match.
func number(pattern, text string) int64 {
	n, _ := strconv.ParseInt(find(pattern, text), 10, 64)
	return n
}

// output runs a step that is not measured.
func output(argv ...string) (string, error) {
	text, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, text)
	}
	return string(text), nil
}
