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
	// argv may begin with settings of the environment, as in a shell.
	argv []string
	// answer finds the answer in the output, as its first group; the default
	// takes what follows "answer=".
	answer string
}

// A sample is what one run cost, or the median of several.
type sample struct {
	runs int
	// wall lasts until the last process that the tool started has ended.
	wall time.Duration
	// cpu is that of all those processes, less the traced program's if it says.
	cpu time.Duration
	// memory is the peak resident size of the largest of them, in bytes.
	memory int64
	// call is what one call took in the traced program, if it says.
	call time.Duration
	// programCPU is the traced program's own, if it says.
	programCPU time.Duration
	// stacks is how many the tool took, whole how many of those reach the start of
	// their thread, and lost how many more it missed, if it says.
	stacks, whole, lost int64
	// timed is how many calls the tool timed, and costPerMille the cost that it gave, if it says.
	timed, costPerMille int64
	// fault is why the run does not count.
	fault error
}

// programsCount stands for an answer that only the traced program knows, and prints as "truth=".
const programsCount = "the program's own count"

func (t trial) command() *exec.Cmd {
	program := slices.IndexFunc(t.argv, func(word string) bool { return !strings.Contains(word, "=") || word[0] == '/' })
	cmd := exec.Command(t.argv[program], t.argv[program+1:]...)
	cmd.Env = append(os.Environ(), t.argv[:program]...)
	return cmd
}

// measure runs a trial once, and checks that it answers want.
func (t trial) measure(want string) sample {
	log, err := os.Create("log")
	if err != nil {
		return sample{fault: err}
	}
	defer log.Close()
	cmd := t.command()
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
	s.readFigures(string(text))
	if want == programsCount {
		want = find(`truth=(\d+)`, string(text))
	}
	got := find(cmp.Or(t.answer, `answer=(\S+)`), string(text))
	if err = errors.Join(runErr, err); err != nil || got == "" {
		s.fault = fmt.Errorf("%w: %q", cmp.Or(err, errors.New("no answer")), text[max(0, len(text)-300):])
	} else if got != want {
		s.fault = fmt.Errorf("answered %s, not %s", got, want)
	}
	return s
}

func (s *sample) readFigures(text string) {
	figure := func(name string) int64 { return number(name+`=(\d+)`, text) }
	s.programCPU, s.call = time.Duration(figure("cpu_ns")), time.Duration(figure("call_ns"))
	s.cpu -= s.programCPU
	s.timed, s.costPerMille = figure("timed"), figure("cost_per_mille")
	s.stacks, s.whole, s.lost = figure("stacks"), figure("whole"), figure("lost")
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

// median takes each quantity's own median, but adds up the stacks, so that no
// loss is hidden. One faulty run spoils the lot.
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
		runs:   len(samples),
		wall:   time.Duration(of(func(s sample) int64 { return int64(s.wall) })),
		cpu:    time.Duration(of(func(s sample) int64 { return int64(s.cpu) })),
		call:   time.Duration(of(func(s sample) int64 { return int64(s.call) })),
		memory: of(func(s sample) int64 { return s.memory }),
		timed:  of(func(s sample) int64 { return s.timed }),

		costPerMille: of(func(s sample) int64 { return s.costPerMille }),
		programCPU:   time.Duration(of(func(s sample) int64 { return int64(s.programCPU) })),
	}
	for _, s := range samples {
		m.fault = cmp.Or(m.fault, s.fault)
		m.stacks, m.whole, m.lost = m.stacks+s.stacks, m.whole+s.whole, m.lost+s.lost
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
