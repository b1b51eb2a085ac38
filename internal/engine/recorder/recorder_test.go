package recorder_test

import (
	"errors"
	"slices"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/testrig"
	"probesh/internal/testrig/fakesource"
)

func newRecorder(t *testing.T, machine *fakesource.Machine) *recorder.Recorder {
	r := recorder.New(machine, collect.New(nil, 1<<30, nil))
	t.Cleanup(func() { testrig.Must(t, r.Close()) })
	return r
}

func wantMethods(t *testing.T, machine *fakesource.Machine, want ...string) {
	t.Helper()
	if got := machine.TakeMethods(); !slices.Equal(got, want) {
		t.Errorf("the keeper was sent %q, not %q", got, want)
	}
}

func TestASessionBeginsOnlyForARequestThatNeedsOne(t *testing.T) {
	machine := fakesource.NewMachine()
	r := newRecorder(t, machine)
	testrig.Must(t, errors.Join(r.Flush(t.Context()), wire.Tracepoints.Send(t.Context(), r, wire.None{})))
	wantMethods(t, machine, "machine/tracepoints")
	testrig.Must(t, errors.Join(wire.Inspect.Send(t.Context(), r, 1), r.Flush(t.Context())))
	wantMethods(t, machine, "session/begin", "session/inspect", "session/flush")
}

func TestAStandingRequestReachesEverySessionUnlessRefused(t *testing.T) {
	machine := fakesource.NewMachine()
	var told []bool
	wire.Obey(machine.Handlers, wire.SetAlone, func(alone bool) error {
		if told = append(told, alone); !alone {
			return errors.New("refused")
		}
		return nil
	})
	r := newRecorder(t, machine)
	testrig.Must(t, r.Set(t.Context(), wire.SetAlone.Request(true)))
	testrig.Must(t, wire.Flush.Send(t.Context(), r, wire.None{}))
	if err := r.Set(t.Context(), wire.SetAlone.Request(false)); err == nil {
		t.Error("the refusal was not passed on")
	}
	testrig.Must(t, errors.Join(r.Close(), wire.Flush.Send(t.Context(), r, wire.None{})))
	if !slices.Equal(told, []bool{true, false, true}) || r.SessionID() != "2" {
		t.Errorf("by session %s, the keepers were told %v", r.SessionID(), told)
	}
}

func TestAnotherMachineSendsItsEventsUnasked(t *testing.T) {
	machine := fakesource.NewMachine()
	machine.Remote = true
	testrig.Must(t, wire.Flush.Send(t.Context(), newRecorder(t, machine), wire.None{}))
	wantMethods(t, machine, "session/begin", "session/pace", "session/flush")
}

func TestAFileIsPinnedOnceUntilItChanges(t *testing.T) {
	machine := fakesource.NewMachine()
	wire.Open.Answer(machine.Handlers, func(files []wire.File) ([]wire.Opened, error) {
		return make([]wire.Opened, len(files)), nil
	})
	wire.Recheck.Answer(machine.Handlers, func(wire.None) (map[wire.FileID]wire.Change, error) {
		return map[wire.FileID]wire.Change{1: wire.Replaced}, nil
	})
	r := newRecorder(t, machine)
	pin := func(paths ...string) (ids []wire.FileID) {
		var wanted []*elffile.File
		for _, path := range paths {
			wanted = append(wanted, &elffile.File{Path: path})
		}
		files, err := r.Pin(t.Context(), wanted)
		testrig.Must(t, err)
		for _, f := range files {
			ids = append(ids, f.ID())
		}
		return ids
	}
	before := slices.Concat(pin("/a", "/b", "/a"), pin("/b"))
	testrig.Must(t, r.Recheck(t.Context()))
	if ids := slices.Concat(before, pin("/a", "/b")); !slices.Equal(ids, []wire.FileID{1, 2, 1, 2, 3, 2}) {
		t.Errorf("got %v", ids)
	}
	wantMethods(t, machine, "session/begin", "session/open", "session/recheck", "session/open")
}

func TestFollowingAgainLeavesChildrenOutIfAlone(t *testing.T) {
	machine := fakesource.NewMachine()
	wire.Survey.Answer(machine.Handlers, func(pid int32) ([]procfs.Description, error) {
		return []procfs.Description{fakesource.Process(pid), fakesource.Process(pid + 1)}, nil
	})
	var followed []int32
	wire.Follow.Answer(machine.Handlers, func(process wire.Process) (int64, error) {
		followed = append(followed, process.PID)
		return 0, nil
	})
	r := newRecorder(t, machine)
	testrig.Must(t, r.FollowRunning(t.Context(), 7, false))
	for alone, want := range map[bool][]int32{false: {7, 8}, true: {7}} {
		followed = nil
		testrig.Must(t, r.FollowAgain(t.Context(), alone))
		if slices.Sort(followed); !slices.Equal(followed, want) {
			t.Errorf("with alone %v, it followed %v", alone, followed)
		}
	}
}
