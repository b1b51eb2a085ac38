package main

import (
	"fmt"
	"math"
	"time"
)

const (
	minRuns, maxRuns = 3, 9
	// enough is the time after which a trial that has had minRuns is not run again.
	enough = 3 * time.Second
	// A peer's run that takes longer than slow is not repeated, nor is anyone's that takes longer than verySlow.
	slow, verySlow = 4 * time.Second, 15 * time.Second
)

// compare runs the trials in turns, so that a change in the machine's load
// meets them all, and prints their medians with the ratios to the first.
func (b *bench) compare(title, want string, trials ...trial) []sample {
	fmt.Printf("\n%s (the answer is %s)\n", title, want)
	runs := make([][]sample, len(trials))
	spent := make([]time.Duration, len(trials))
	for range maxRuns {
		for i, t := range trials {
			if t.needsAnother(runs[i], spent[i]) {
				s := t.measure(want)
				runs[i], spent[i] = append(runs[i], s), spent[i]+s.wall
			}
		}
	}
	var medians []sample
	fmt.Printf("  %-14s %4s %18s %18s %16s\n", "", "runs", "wall", "CPU", "memory")
	for i, t := range trials {
		medians = append(medians, median(runs[i]))
		fmt.Printf("  %-14s %4d %s\n", t.tool, len(runs[i]), medians[i].beside(medians[0]))
		if t.isOurs() && medians[i].fault != nil {
			b.wrong++
		}
	}
	return medians
}

func (t trial) needsAnother(runs []sample, spent time.Duration) bool {
	if len(runs) == 1 && (spent > verySlow || spent > slow && !t.isOurs() && t.tool != "no tracer") {
		return false
	}
	return len(runs) < minRuns || spent < enough
}

func (s sample) beside(base sample) string {
	line := fmt.Sprintf("%8.1f ms %5.1f× %8.1f ms %5.1f× %6.0f MB %5.1f×",
		s.wall.Seconds()*1e3, ratio(s.wall, base.wall), s.cpu.Seconds()*1e3, ratio(s.cpu, base.cpu),
		float64(s.memory)/1e6, ratio(s.memory, base.memory))
	if s.call > 0 {
		line += fmt.Sprintf(" %6d ns a call", s.call.Nanoseconds())
	}
	if s.fault != nil {
		line += "  WRONG: " + s.fault.Error()
	}
	return line
}

func ratio[N ~int64](a, b N) float64 { return float64(a) / float64(b) }

// atLeast and atMost judge a figure, unless a run that it rests on was wrong.
func (b *bench) atLeast(what string, got, target float64, from ...sample) {
	b.judge(what, got, "at least", target, got >= target, from)
}

func (b *bench) atMost(what string, got, target float64, from ...sample) {
	b.judge(what, got, "at most", target, got <= target, from)
}

func (b *bench) judge(what string, got float64, bound string, target float64, met bool, from []sample) {
	for _, s := range from {
		if s.fault != nil {
			got, met = math.NaN(), false
		}
	}
	verdict := "met   "
	if !met {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Printf("  %s %s: %.2f (%s %g)\n", verdict, what, got, bound, target)
}

// linear judges how the cost grew with ten times the work.
func (b *bench) linear(small, large sample) {
	b.atMost("time for ten times the work, ×", ratio(large.wall, small.wall), 10, small, large)
	b.atMost("memory for ten times the work, ×", ratio(large.memory, small.memory), 10, small, large)
}
