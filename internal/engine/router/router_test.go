package router_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"probesh/internal/engine"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/testrig"
	"probesh/internal/testrig/fakesource"
	"probesh/internal/trace"
)

func probesOn(names ...string) (probes []*engine.Probe) {
	for _, name := range names {
		probes = append(probes, &engine.Probe{Info: trace.Probe{Name: name}, Subject: fakesource.Tracepoint(name)})
	}
	return probes
}

func mustArm(t *testing.T, s *fakesource.Stage, names ...string) []*engine.Probe {
	t.Helper()
	probes := probesOn(names...)
	refusals, err := s.Router.Arm(t.Context(), probes, false)
	if err != nil || len(refusals) > 0 {
		t.Fatalf("arming %q gives %v, %v", names, refusals, err)
	}
	return probes
}

func wantArmed(t *testing.T, s *fakesource.Stage, first, rest int) {
	t.Helper()
	if len(s.First.Armed) != first || len(s.Rest.Armed) != rest {
		t.Fatalf("the sources have %v and %v, not %d and %d probes", s.First.Armed, s.Rest.Armed, first, rest)
	}
}

func TestAProbeGoesToTheFirstSourceThatTakesIt(t *testing.T) {
	s := fakesource.NewStage(t)
	probes := mustArm(t, s, "first:a", "other:b", "other:c")
	wantArmed(t, s, 1, 2)
	testrig.Must(t, s.Router.Disarm(t.Context(), probes[:2]))
	wantArmed(t, s, 0, 1)
	if probes[0].ArmedAt == 0 || probes[0].DisarmedAt == 0 || probes[2].DisarmedAt != 0 {
		t.Errorf("their times are %+v and %+v", probes[0], probes[2])
	}
}

func TestOneSourcesRefusalUndoesAnothersProbesUnlessPartial(t *testing.T) {
	for partial, armed := range map[bool]int{false: 0, true: 1} {
		s := fakesource.NewStage(t)
		probes := probesOn("first:a", "other:bad", "other:c")
		refusals, err := s.Router.Arm(t.Context(), probes, partial)
		if err != nil || len(refusals) != 1 || refusals[0].Probe != probes[1] {
			t.Fatalf("got %v, %v", refusals, err)
		}
		wantArmed(t, s, armed, armed)
	}
}

func TestWhatNoSourceTakesIsRefused(t *testing.T) {
	refusals, err := fakesource.NewStage(t).Router.Arm(t.Context(), []*engine.Probe{{}}, false)
	if err != nil || len(refusals) != 1 || !strings.Contains(refusals[0].Cause.Error(), "cannot record it") {
		t.Errorf("got %v, %v", refusals, err)
	}
}

func TestASourceThatComesIntoUseIsToldOfTheTracedOnce(t *testing.T) {
	s := fakesource.NewStage(t)
	wire.Survey.Answer(s.Machine.Handlers, func(pid int32) ([]procfs.Description, error) {
		return []procfs.Description{fakesource.Process(pid)}, nil
	})
	mustArm(t, s, "first:a")
	testrig.Must(t, s.Router.FollowRunning(t.Context(), 7, false))
	for _, step := range []struct {
		name    string
		follows bool
	}{{"first:b", false}, {"other:a", true}, {"other:b", false}} {
		s.Machine.TakeMethods()
		mustArm(t, s, step.name)
		if methods := s.Machine.TakeMethods(); slices.Contains(methods, string(wire.Follow)) != step.follows {
			t.Errorf("arming %s sent %q", step.name, methods)
		}
	}
}

func TestKeepingMovesProbesWithTheirCounts(t *testing.T) {
	s := fakesource.NewStage(t)
	p := mustArm(t, s, "first:a")[0]
	s.First.Hits, s.Rest.Hits = 5, 2
	testrig.Must(t, s.Router.Keep(t.Context(), "name"))
	wantArmed(t, s, 0, 1)
	counts, err := s.Router.Counts(t.Context())
	if err != nil || counts[p.Key].Hits != 7 || s.Rest.KeptAs != "name" || p.DisarmedAt != 0 {
		t.Errorf("got %v, %v for %+v, kept as %q", counts, err, p, s.Rest.KeptAs)
	}
	if choice := s.Router.InUse(); choice.Name != engine.Ftrace {
		t.Errorf("later probes would go to %+v", choice)
	}
}

func TestAMoveThatFailsLeavesEveryProbeWhereItWas(t *testing.T) {
	s := fakesource.NewStage(t)
	probes := probesOn("first:everywhere")
	probes[0].Audience = wire.Everyone
	_, err := s.Router.Arm(t.Context(), probes, false)
	testrig.Must(t, err)
	probes = append(probes, mustArm(t, s, "first:a")...)
	probes[1].Subject = fakesource.Tracepoint("first:bad")
	if err := s.Router.Keep(t.Context(), "name"); err == nil || !strings.Contains(err.Error(), "cannot keep first:a") {
		t.Fatalf("got %v", err)
	}
	wantArmed(t, s, 2, 0)
	testrig.Must(t, s.Router.Disarm(t.Context(), probes))
	wantArmed(t, s, 0, 0)
}

func TestSettingsThatOneSourceRefusesChangeNone(t *testing.T) {
	s := fakesource.NewStage(t)
	s.Rest.ConfigureErr = errors.New("too large")
	err := s.Router.Configure(t.Context(), engine.Settings{BufferKB: 64})
	if !errors.Is(err, s.Rest.ConfigureErr) || s.First.Settings.BufferKB != 0 {
		t.Errorf("got %v, and the first source has %+v", err, s.First.Settings)
	}
}
