package session_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"probesh/internal/keeper/wire"
	"probesh/internal/session"
	"probesh/internal/target/launch"
	"probesh/internal/testrig"
	"probesh/internal/testrig/fakesource"
	"probesh/internal/trace"
)

// stage tests a session's decisions, which takes no root.
type stage struct {
	*session.Session
	fake *fakesource.Stage
	t    *testing.T
}

func newStage(t *testing.T) *stage {
	fake := fakesource.NewStage(t)
	return &stage{Session: fake.Session, fake: fake, t: t}
}

func (s *stage) mustArm(options session.ArmOptions, names ...string) []*session.Probe {
	probes, err := s.fake.Arm(options, names...)
	testrig.Must(s.t, err)
	return probes
}

func (s *stage) launch() (*session.Process, error) {
	return s.Launch(s.t.Context(), launch.Spec{Argv: []string{"main"}}, "")
}

func (s *stage) read(options session.ReadOptions) *trace.Trace {
	t, err := s.Read(s.t.Context(), options)
	testrig.Must(s.t, err)
	return t
}

func (s *stage) wantError(err error, text string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		s.t.Fatalf("want an error with %q, got %v", text, err)
	}
}

var plain session.ArmOptions

func TestALaunchComesAfterArmingAndArmingBeforeALaunch(t *testing.T) {
	s := newStage(t)
	_, err := s.launch()
	s.wantError(err, "nothing is armed")
	if len(s.fake.Machine.Programs) > 0 || s.fake.Machine.Keeper != nil {
		t.Fatal("something was started all the same")
	}
	s.mustArm(plain, "a:one")
	p, err := s.launch()
	testrig.Must(t, err)
	_, err = s.fake.Arm(plain, "a:two")
	s.wantError(err, "main (pid 10) is already running")
	s.mustArm(session.ArmOptions{Late: true}, "a:two")
	testrig.Must(t, p.Stop(0))
	s.mustArm(plain, "a:three")
}

func TestAProgramThatCannotBeTracedNeverRuns(t *testing.T) {
	s := newStage(t)
	s.mustArm(plain, "a:one")
	wire.Follow.Answer(s.fake.Machine.Handlers, func(wire.Process) (int64, error) { return 0, errors.New("no room") })
	_, err := s.launch()
	s.wantError(err, "no room")
	if s.fake.Machine.Programs[0].Released || len(s.Processes()) > 0 {
		t.Error("it was let go")
	}
}

func TestNamesAreThePlainestThatAreFree(t *testing.T) {
	s := newStage(t)
	var names []string
	for _, p := range slices.Concat(s.mustArm(plain, "a:x", "b:x", "a:y"), s.mustArm(plain, "b:y")) {
		names = append(names, p.Info.Name)
	}
	if want := []string{"a:x", "b:x", "y", "b:y"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
	_, err := s.fake.Arm(plain, "a:y")
	s.wantError(err, "armed twice")
	_, err = s.fake.Arm(session.ArmOptions{Name: "y"}, "c:z")
	s.wantError(err, "already armed")
}

func TestARefusalArmsNothingUnlessPartial(t *testing.T) {
	s := newStage(t)
	_, err := s.fake.Arm(plain, "a:good", "a:bad")
	s.wantError(err, "cannot arm bad: it is bad")
	if len(s.Probes()) > 0 {
		t.Fatalf("%d probes are armed", len(s.Probes()))
	}
	probes := s.mustArm(session.ArmOptions{Partial: true}, "a:good", "a:bad")
	said, _ := os.ReadFile(s.fake.Output)
	if len(probes) != 1 || !strings.Contains(string(said), "left out: cannot arm bad") {
		t.Errorf("%d probes, and it said %q", len(probes), said)
	}
}

func TestWindowsMeetAndShareNoEvent(t *testing.T) {
	s := newStage(t)
	p := s.mustArm(plain, "a:one")[0]
	s.fake.Rest.Hit(p.Probe)
	first := s.read(session.ReadOptions{})
	s.fake.Rest.Hit(p.Probe)
	s.fake.Rest.Hit(p.Probe)
	second := s.read(session.ReadOptions{})
	if first.Len() != 1 || second.Len() != 2 || first.Window().End != second.Window().Start {
		t.Errorf("%d events in %+v, then %d in %+v", first.Len(), first.Window(), second.Len(), second.Window())
	}
	s.fake.Rest.Hit(p.Probe)
	if fresh := s.read(session.ReadOptions{Fresh: true}); fresh.Len() != 0 {
		t.Errorf("a fresh read has %d events", fresh.Len())
	}
}

func TestAProbeThatHadNoChanceIsNotReported(t *testing.T) {
	s := newStage(t)
	probes := s.mustArm(plain, "a:early", "a:late")
	testrig.Must(t, s.Disarm(probes[:1]))
	_, err := s.launch()
	testrig.Must(t, err)
	testrig.Must(t, s.Disarm(probes))
	if names := s.read(session.ReadOptions{}).Names(); !slices.Equal(names, []string{"late"}) {
		t.Errorf("got %q", names)
	}
}

func TestASilentControlVoidsTheRunButKeepsItsEvents(t *testing.T) {
	s := newStage(t)
	s.mustArm(session.ArmOptions{Control: true}, "a:control")
	s.fake.Rest.Hit(s.mustArm(plain, "a:other")[0].Probe)
	_, err := s.Read(t.Context(), session.ReadOptions{Check: true})
	s.wantError(err, "the run is void")
	if again := s.read(session.ReadOptions{}); again.Count(trace.Named("other")) != 1 {
		t.Error("the run's events are gone")
	}
}

func TestEventsOutliveTheKeeperAndSilenceIsThenUnknown(t *testing.T) {
	s := newStage(t)
	probes := s.mustArm(plain, "a:loud", "a:quiet")
	s.fake.Rest.Hit(probes[0].Probe)
	s.fake.Machine.Keeper.Die()
	_, err := s.Status()
	s.wantError(err, "its probes have been removed")
	got := s.read(session.ReadOptions{})
	if s.fake.Rest.Salvaged != "1" || got.Len() != 1 || got.Verdict("quiet").Code != trace.Unknown {
		t.Errorf("salvaged %q, with %d events and %+v", s.fake.Rest.Salvaged, got.Len(), got.Verdict("quiet"))
	}
}

func TestCloseStopsOnlyWhatNoScopeOwns(t *testing.T) {
	s := newStage(t)
	s.mustArm(plain, "a:one")
	bare, err := s.launch()
	testrig.Must(t, err)
	scoped, err := s.Launch(t.Context(), launch.Spec{Argv: []string{"main"}}, "app")
	testrig.Must(t, errors.Join(err, s.Close()))
	if bare.Running() || !scoped.Running() {
		t.Errorf("running: %v without a scope, %v with one", bare.Running(), scoped.Running())
	}
	_, err = s.fake.Arm(plain, "a:two")
	s.wantError(err, "the session has ended")
}
