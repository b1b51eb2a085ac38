package main

import (
	"strings"
	"testing"
	"time"
)

func TestOnlyTheRightAnswerCounts(t *testing.T) {
	t.Chdir(t.TempDir())
	for script, fault := range map[string]string{
		"echo answer=7":         "",
		"echo answer=70":        "answered 70, not 7",
		"echo 7":                "no answer",
		"echo answer=7; exit 1": "exit status 1",
	} {
		s := trial{argv: []string{"sh", "-c", script}}.measure("7")
		if (s.fault == nil) != (fault == "") || s.fault != nil && !strings.Contains(s.fault.Error(), fault) {
			t.Errorf("%s has the fault %v, not %q", script, s.fault, fault)
		}
	}
}

func TestAnAnswerThatOnlyTheProgramKnows(t *testing.T) {
	t.Chdir(t.TempDir())
	for answer, right := range map[string]bool{"7": true, "6": false} {
		s := trial{argv: []string{"N=" + answer, "sh", "-c", "echo truth=7 answer=$N"}}.measure(programsCount)
		if (s.fault == nil) != right {
			t.Errorf("%s has the fault %v", answer, s.fault)
		}
	}
}

func TestMedianTakesEachQuantityApart(t *testing.T) {
	got := median([]sample{
		{wall: 9, cpu: 2, memory: 1},
		{wall: 5, cpu: 1, memory: 8},
		{wall: 1, cpu: time.Hour, memory: 3},
	})
	if want := (sample{runs: 3, wall: 5, cpu: 2, memory: 3}); got != want {
		t.Errorf("the median is %+v", got)
	}
}
