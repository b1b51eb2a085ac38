package session_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/session"
	"probesh/internal/target"
	"probesh/internal/target/launch"
	"probesh/internal/target/local"
	"probesh/internal/testrig"
	"probesh/internal/testrig/fakekeeper"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// stage is a session on a machine and an engine that only pretend, so that its
// decisions can be tested without root.
type stage struct {
	*session.Session
	t       *testing.T
	machine *stageMachine
	engine  *stageEngine
	stderr  string
}

func newStage(t *testing.T) *stage {
	s := &stage{t: t, machine: &stageMachine{}, stderr: filepath.Join(t.TempDir(), "stderr")}
	file, err := os.Create(s.stderr)
	testrig.Must(t, err)
	s.Session = session.New(session.Options{
		Console: console.New(file, file), Target: s.machine, Library: symbols.NewLibrary(symbols.Options{}),
		NewEngine: func(r *recorder.Recorder) engine.Router {
			s.engine = &stageEngine{recorder: r}
			return s.engine
		},
	})
	t.Cleanup(func() { testrig.Must(t, errors.Join(s.Close(), file.Close())) })
	return s
}

func (s *stage) arm(options session.ArmOptions, names ...string) ([]*session.Probe, error) {
	var subjects []session.Subject
	for _, name := range names {
		group, event, _ := strings.Cut(name, ":")
		subjects = append(subjects, session.Subject{Tracepoint: &session.Tracepoint{Group: group, Name: event}})
	}
	return s.Arm(s.t.Context(), subjects, options)
}

func (s *stage) mustArm(options session.ArmOptions, names ...string) []*session.Probe {
	probes, err := s.arm(options, names...)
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

type stageMachine struct {
	local.Machine
	keeper   *fakekeeper.Keeper
	programs []*stageProgram
}

func (*stageMachine) IsRemote() bool { return false }

func (m *stageMachine) StartKeeper(context.Context) (client.Conn, error) {
	var now int64
	m.keeper = fakekeeper.Start(wire.Greeting{Protocol: wire.Protocol}, func(k *fakekeeper.Keeper, r wire.Request) {
		now += 1000
		if r.Flush != nil {
			k.Watermark(now)
		}
		k.Reply(r, wire.Reply{Time: now, Session: &wire.Session{ID: "stage"}})
	})
	return m.keeper, nil
}

func (m *stageMachine) Start(_ context.Context, spec launch.Spec, scope string) (target.Gate, error) {
	p := &stageProgram{identity: target.Identity{PID: 10, Argv: spec.Argv, Scope: scope}, done: make(chan struct{})}
	m.programs = append(m.programs, p)
	return p, nil
}

type stageProgram struct {
	identity target.Identity
	done     chan struct{}
	released bool
}

func (p *stageProgram) Identity() target.Identity { return p.identity }
func (p *stageProgram) Done() <-chan struct{}     { return p.done }
func (p *stageProgram) ExitCode() (int, bool)     { return 0, false }
func (p *stageProgram) Abandon()                  { close(p.done) }

func (p *stageProgram) Release() error {
	p.released = true
	return nil
}

func (p *stageProgram) Stop(time.Duration, []int32) error {
	close(p.done)
	return nil
}

// stageEngine refuses any tracepoint of the group "bad".
type stageEngine struct {
	engine.Router
	recorder  *recorder.Recorder
	followErr error
	salvaged  string
}

func (e *stageEngine) Arm(ctx context.Context, probes []*engine.Probe, _ bool) (refused []engine.Refusal, err error) {
	for _, p := range probes {
		if p.Tracepoint.Group == "bad" {
			refused = append(refused, engine.Refusal{Probe: p, Cause: errors.New("it is bad")})
		}
	}
	return refused, e.recorder.Send(ctx, wire.Request{Flush: &wire.None{}})
}

func (*stageEngine) Disarm(context.Context, []*engine.Probe) error    { return nil }
func (*stageEngine) Commit(context.Context) ([]engine.Refusal, error) { return nil, nil }

func (*stageEngine) Counts(context.Context, bool) (map[calls.Key]engine.Count, error) {
	return nil, nil
}

func (e *stageEngine) Follow(ctx context.Context, process wire.Follow) (int64, error) {
	since, err := e.recorder.Follow(ctx, process)
	return since, errors.Join(err, e.followErr)
}

func (*stageEngine) Choose(context.Context) (engine.Choice, error) {
	return engine.Choice{Name: engine.Ftrace}, nil
}

func (*stageEngine) Prove(context.Context) error { return nil }

func (e *stageEngine) Salvage(_ context.Context, id string) error {
	e.salvaged = id
	return nil
}

// hit records one event of a probe.
func (e *stageEngine) hit(p *session.Probe) {
	e.recorder.Collector.With(func(in *collect.Intake) {
		in.Take(&collect.Hit{
			Site: &collect.Site{Probe: p.Key, Rule: calls.Rule{Role: probe.Hit}}, Thread: in.Thread(20, nil),
			Time: e.recorder.Now(), Values: []trace.Value{{}},
		})
	})
}

var plain session.ArmOptions

func TestALaunchComesAfterArmingAndArmingBeforeALaunch(t *testing.T) {
	s := newStage(t)
	_, err := s.launch()
	s.wantError(err, "nothing is armed")
	if len(s.machine.programs) > 0 || s.machine.keeper != nil {
		t.Fatal("something was started all the same")
	}
	s.mustArm(plain, "a:one")
	p, err := s.launch()
	testrig.Must(t, err)
	_, err = s.arm(plain, "a:two")
	s.wantError(err, "main (pid 10) is already running")
	s.mustArm(session.ArmOptions{Late: true}, "a:two")
	testrig.Must(t, p.Stop(0))
	s.mustArm(plain, "a:three")
}

func TestAProgramThatCannotBeTracedNeverRuns(t *testing.T) {
	s := newStage(t)
	s.mustArm(plain, "a:one")
	s.engine.followErr = errors.New("no room")
	_, err := s.launch()
	s.wantError(err, "no room")
	if s.machine.programs[0].released || len(s.Processes()) > 0 {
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
	_, err := s.arm(plain, "a:y")
	s.wantError(err, "armed twice")
	_, err = s.arm(session.ArmOptions{Name: "y"}, "c:z")
	s.wantError(err, "already armed")
}

func TestARefusalArmsNothingUnlessPartial(t *testing.T) {
	s := newStage(t)
	_, err := s.arm(plain, "a:good", "bad:one")
	s.wantError(err, "cannot arm one: it is bad")
	if len(s.Probes()) > 0 {
		t.Fatalf("%d probes are armed", len(s.Probes()))
	}
	probes := s.mustArm(session.ArmOptions{Partial: true}, "a:good", "bad:one")
	said, _ := os.ReadFile(s.stderr)
	if len(probes) != 1 || !strings.Contains(string(said), "left out: cannot arm one") {
		t.Errorf("%d probes, and it said %q", len(probes), said)
	}
}

func TestWindowsMeetAndShareNoEvent(t *testing.T) {
	s := newStage(t)
	p := s.mustArm(plain, "a:one")[0]
	s.engine.hit(p)
	first := s.read(session.ReadOptions{})
	s.engine.hit(p)
	s.engine.hit(p)
	second := s.read(session.ReadOptions{})
	if first.Len() != 1 || second.Len() != 2 || first.Window().End != second.Window().Start {
		t.Errorf("%d events in %+v, then %d in %+v", first.Len(), first.Window(), second.Len(), second.Window())
	}
	s.engine.hit(p)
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
	s.engine.hit(s.mustArm(plain, "a:other")[0])
	_, err := s.Read(t.Context(), session.ReadOptions{Check: true})
	s.wantError(err, "the run is void")
	if again := s.read(session.ReadOptions{}); again.Count(trace.Named("other")) != 1 {
		t.Error("the run's events are gone")
	}
}

func TestEventsOutliveTheKeeperAndSilenceIsThenUnknown(t *testing.T) {
	s := newStage(t)
	probes := s.mustArm(plain, "a:loud", "a:quiet")
	s.engine.hit(probes[0])
	s.machine.keeper.Die()
	_, err := s.Status()
	s.wantError(err, "its probes have been removed")
	got := s.read(session.ReadOptions{})
	if s.engine.salvaged != "stage" || got.Len() != 1 || got.Verdict("quiet").Code != trace.Unknown {
		t.Errorf("salvaged %q, with %d events and %+v", s.engine.salvaged, got.Len(), got.Verdict("quiet"))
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
	_, err = s.arm(plain, "a:two")
	s.wantError(err, "the session has ended")
}
