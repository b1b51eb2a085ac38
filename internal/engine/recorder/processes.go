package recorder

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"probesh/internal/engine/census"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
)

// FollowGate implements engine.Following. What the gate itself does is left out.
func (r *Recorder) FollowGate(ctx context.Context, pid int32, endsWithShell, opensWindow bool) error {
	expectExecAfter := func(time int64) {
		if r.WhyNoCensus() == "" { // or the exec would never be seen
			r.WithCensus(func(c *census.Census) { c.ExpectLaunch(pid, time) })
		}
	}
	expectExecAfter(math.MaxInt64)
	err := r.follow(ctx, wire.Process{PID: pid, EndsWithShell: endsWithShell}, opensWindow)
	expectExecAfter(r.Now())
	return err
}

// FollowRunning implements engine.Following.
func (r *Recorder) FollowRunning(ctx context.Context, pid int32, opensWindow bool) error {
	if err := r.survey(ctx, pid); err != nil {
		return err
	}
	return r.follow(ctx, wire.Process{PID: pid, Family: true}, opensWindow)
}

func (r *Recorder) follow(ctx context.Context, process wire.Process, opensWindow bool) error {
	r.following, process.IsNew = true, true
	since, err := wire.Follow.Call(ctx, r, process)
	if err != nil {
		return err
	}
	r.roots = append(r.roots, process.PID)
	if opensWindow {
		r.Postpone(since)
	}
	return nil
}

// FollowAgain tells the keeper once more of the traced processes that live, for the sake of a
// source that has only now come into use. With alone, their children are left out.
func (r *Recorder) FollowAgain(ctx context.Context, alone bool) error {
	families, err := r.PollFamilies(ctx)
	if err != nil {
		return err
	}
	living := slices.Concat(slices.Collect(maps.Values(families))...)
	switch {
	case r.WhyNoCensus() != "":
		living = r.roots
	case alone:
		living = slices.Collect(maps.Keys(families))
	}
	for _, pid := range living {
		// Any other failure is that of a process that has just ended.
		if err := wire.Follow.Send(ctx, r, wire.Process{PID: pid, Family: true}); errors.Is(err, client.ErrGone) {
			return err
		}
	}
	return nil
}

// HasFollowed says whether any process has been traced in this session.
func (r *Recorder) HasFollowed() bool { return r.following }

// WhyNoCensus says why the census cannot follow processes, if it cannot.
func (r *Recorder) WhyNoCensus() string {
	if r.session == nil {
		return ""
	}
	return r.session.NoSideband
}

// PollFamilies lists the living traced processes, under the launched or attached one
// that each descends from. It knows orphans, which /proc does not. After an error,
// the list is of what was known before.
func (r *Recorder) PollFamilies(ctx context.Context) (map[int32][]int32, error) {
	var err error
	if r.following {
		err = r.Flush(ctx)
	}
	families := map[int32][]int32{}
	r.WithCensus(func(c *census.Census) {
		for image := range c.Traced() {
			families[image.Launch] = append(families[image.Launch], image.PID)
		}
	})
	return families, err
}

// KeepMembers returns what lists every process that a launch has had, from now on.
func (r *Recorder) KeepMembers(launch int32) func() []int32 {
	var members map[int32]bool
	r.WithCensus(func(c *census.Census) { members = c.KeepMembers(launch) })
	return func() (pids []int32) {
		r.WithCensus(func(*census.Census) { pids = slices.Collect(maps.Keys(members)) })
		return pids
	}
}

// PollTraced finds out whether a traced process may be alive.
func (r *Recorder) PollTraced(ctx context.Context) (bool, error) {
	if !r.following || r.WhyNoCensus() != "" {
		return r.following, nil
	}
	families, err := r.PollFamilies(ctx)
	return len(families) > 0, err
}

// survey tells the census of a living process and its descendants, as traced, or given 0 of
// every process.
func (r *Recorder) survey(ctx context.Context, pid int32) error {
	if err := wire.Flush.Send(ctx, r, wire.None{}); err != nil {
		return err
	}
	return r.seed(ctx, pid, func(int32) int32 { return pid })
}

// SurveyEveryone tells the census of every process. That is needed once: the side
// band tells of all later ones.
func (r *Recorder) SurveyEveryone(ctx context.Context) error {
	if r.surveyed {
		return nil
	}
	r.surveyed = true
	return r.survey(ctx, 0)
}

// catchUp learns of the processes that began while nobody was watching.
func (r *Recorder) catchUp(ctx context.Context) error {
	followed := r.session.Followed
	r.following, r.surveyed = len(followed) > 0, true
	r.WithCensus(func(c *census.Census) { c.MarkBlind(r.Now()) })
	return r.seed(ctx, 0, func(pid int32) int32 {
		if slices.Contains(followed, pid) {
			return pid
		}
		return 0
	})
}

// seed surveys a process and its descendants, or every process if pid is 0. launch
// gives each its census.Image.Launch.
func (r *Recorder) seed(ctx context.Context, pid int32, launch func(pid int32) int32) error {
	processes, err := wire.Survey.Call(ctx, r, pid)
	r.WithCensus(func(c *census.Census) { c.Seed(processes, r.session.Names, launch) })
	return err
}
