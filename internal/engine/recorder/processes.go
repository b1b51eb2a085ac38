package recorder

import (
	"context"
	"slices"

	"probesh/internal/engine/census"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// Follow tells the kernel of a process to trace, and returns the time from which it is.
func (r *Recorder) Follow(ctx context.Context, process wire.Follow) (int64, error) {
	r.following = true
	reply, err := r.Call(ctx, wire.Request{Follow: &process})
	return reply.Began, err
}

// Following says whether any process has been traced in this session.
func (r *Recorder) Following() bool { return r.following }

// Blindness says why the census cannot follow processes, if it cannot.
func (r *Recorder) Blindness() string {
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
	r.Collector.WithCensus(func(c *census.Census) {
		for image := range c.Traced() {
			families[image.Launch] = append(families[image.Launch], image.PID)
		}
	})
	return families, err
}

// PollTraced finds out whether a traced process may be alive.
func (r *Recorder) PollTraced(ctx context.Context) (bool, error) {
	if !r.following || r.Blindness() != "" {
		return r.following, nil
	}
	families, err := r.PollFamilies(ctx)
	return len(families) > 0, err
}

// SurveyFamily tells the census of a living process and its descendants, as traced.
func (r *Recorder) SurveyFamily(ctx context.Context, pid int32) error {
	if err := r.Send(ctx, wire.Request{Flush: &wire.None{}}); err != nil {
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
	if err := r.Send(ctx, wire.Request{Flush: &wire.None{}}); err != nil {
		return err
	}
	r.surveyed = true
	return r.seed(ctx, 0, func(int32) int32 { return 0 })
}

// catchUp learns of the processes that began while nobody was watching.
func (r *Recorder) catchUp(ctx context.Context) error {
	followed := r.session.Followed
	r.following, r.surveyed = len(followed) > 0, true
	r.Collector.WithCensus(func(c *census.Census) { c.MarkBlind(r.Now()) })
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
	reply, err := r.Call(ctx, wire.Request{Survey: &wire.Survey{PID: pid}})
	r.Collector.WithCensus(func(c *census.Census) { c.Seed(reply.Processes, reply.Names, launch) })
	return err
}

type placeKey struct {
	pid  int32
	file wire.FileID
}

// Witness answers questions about living processes, and asks the keeper each once.
// Without a keeper, its answers rest on what is known.
type Witness struct {
	ctx       context.Context
	recorder  *Recorder
	inspected map[int32]bool
	survey    []procfs.Description
}

// NewWitness returns a Witness that has asked nothing yet.
func (r *Recorder) NewWitness(ctx context.Context) *Witness {
	return &Witness{ctx: ctx, recorder: r, inspected: map[int32]bool{}}
}

// Placement says which breakpoints a process's memory has shown.
func (w *Witness) Placement(pid int32, file wire.FileID) (wire.Placement, bool) {
	r := w.recorder
	if !w.inspected[pid] && r.session != nil {
		w.inspected[pid] = true
		r.Collector.WithCensus(func(c *census.Census) { c.Distinguish(pid) })
		reply, _ := r.Call(w.ctx, wire.Request{Inspect: []int32{pid}})
		for _, placement := range reply.Placements {
			r.placements[placeKey{pid, placement.File}] = placement
		}
	}
	placement, ok := r.placements[placeKey{pid, file}]
	return placement, ok
}

// Compare finds out whether a path leads to a pinned file, if it leads anywhere.
func (w *Witness) Compare(path string, file *File) (same, known bool) {
	found, _ := w.recorder.Target.Files().Existing(path)
	if len(found) == 0 {
		return false, false
	}
	return found[0].ID.Dev == file.Identity.Device && found[0].ID.Inode == file.Identity.Inode, true
}

// Survey describes every living process, or none if it is too late to ask.
func (w *Witness) Survey() []procfs.Description {
	if w.survey == nil && w.recorder.session != nil {
		reply, _ := w.recorder.Call(w.ctx, wire.Request{Survey: &wire.Survey{}})
		w.survey = reply.Processes
	}
	return w.survey
}
