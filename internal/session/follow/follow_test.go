package follow_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"probesh/internal/keeper/client"
	"probesh/internal/session"
	"probesh/internal/session/follow"
	"probesh/internal/target/launch"
	"probesh/internal/testrig"
	"probesh/internal/testrig/fakesource"
	"probesh/internal/trace"
)

// followed is a run on a stage whose windows end at once.
type followed struct {
	*follow.Run
	t     *testing.T
	stage *fakesource.Stage
	probe *session.Probe
}

func newFollowed(t *testing.T, change func(*follow.Options, *fakesource.Stage)) *followed {
	stage := fakesource.NewStage(t)
	probes, err := stage.Arm(session.ArmOptions{}, "a:tick")
	testrig.Must(t, err)
	options := follow.Options{Every: time.Microsecond, KeepBytes: 1 << 30}
	change(&options, stage)
	return &followed{follow.New(stage.Session, options), t, stage, probes[0]}
}

func (f *followed) hit(times int) {
	for range times {
		f.stage.Rest.Hit(f.probe.Probe)
	}
}

// wantWindow has the probe hit so many times, and reads those hits.
func (f *followed) wantWindow(ctx context.Context, hits int, isLast bool) {
	f.t.Helper()
	f.hit(hits)
	window, err := f.Next(ctx)
	if err != nil || window.Len() != hits || f.Ended() != isLast {
		f.t.Fatalf("got %v, %v, and ended is %v", window, err, f.Ended())
	}
}

func TestEventsAreKeptOnlyIfAskedForAndWhileThereIsRoom(t *testing.T) {
	for kept, change := range map[int]func(*follow.Options, *fakesource.Stage){
		0: func(*follow.Options, *fakesource.Stage) {},
		2: func(o *follow.Options, _ *fakesource.Stage) { o.Keep, o.KeepBytes = true, 1 },
		5: func(o *follow.Options, _ *fakesource.Stage) { o.Keep = true },
	} {
		f := newFollowed(t, change)
		f.wantWindow(t.Context(), 2, false)
		f.wantWindow(t.Context(), 3, false)
		whole := f.Trace()
		if whole.Len() != kept || whole.Count(trace.All()) != 5 || whole.Window().Truncated != (kept == 2) {
			t.Errorf("want %d events of 5 calls, got %d of %d", kept, whole.Len(), whole.Count(trace.All()))
		}
	}
}

func TestARunEndsAtItsLimit(t *testing.T) {
	f := newFollowed(t, func(o *follow.Options, _ *fakesource.Stage) {
		o.Every, o.Limit = time.Hour, new(time.Nanosecond)
	})
	f.wantWindow(t.Context(), 1, true)
}

func TestARunEndsWhenItIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	newFollowed(t, func(o *follow.Options, _ *fakesource.Stage) { o.Every = time.Hour }).wantWindow(ctx, 1, true)
}

func TestARunEndsWithItsProcess(t *testing.T) {
	var process *session.Process
	f := newFollowed(t, func(o *follow.Options, stage *fakesource.Stage) {
		var err error
		process, err = stage.Session.Launch(t.Context(), launch.Spec{Argv: []string{"main"}}, "")
		testrig.Must(t, err)
		o.Until = process
	})
	f.wantWindow(t.Context(), 1, false)
	testrig.Must(t, process.Stop(0))
	f.wantWindow(t.Context(), 2, true)
}

func TestTheEventsComeBeforeTheNewsThatTheKeeperHasDied(t *testing.T) {
	f := newFollowed(t, func(*follow.Options, *fakesource.Stage) {})
	f.stage.Machine.Keeper.Die()
	f.wantWindow(t.Context(), 2, false)
	if _, err := f.Next(t.Context()); !errors.Is(err, client.ErrGone) || !f.Ended() {
		t.Errorf("got %v", err)
	}
}
