package recorder

import (
	"context"

	"probesh/internal/engine/census"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

type placeKey struct {
	pid  int32
	file wire.FileID
}

// Inspector answers questions about living processes, and asks the keeper each once.
// Without a keeper, its answers rest on what is known.
type Inspector struct {
	ctx       context.Context
	recorder  *Recorder
	inspected map[int32]bool
	survey    []procfs.Description
}

// NewInspector returns an Inspector that has asked nothing yet.
func (r *Recorder) NewInspector(ctx context.Context) *Inspector {
	return &Inspector{ctx: ctx, recorder: r, inspected: map[int32]bool{}}
}

// Placement says which breakpoints a process's memory has shown.
func (i *Inspector) Placement(pid int32, file wire.FileID) (wire.Placement, bool) {
	r := i.recorder
	if !i.inspected[pid] && r.session != nil {
		i.inspected[pid] = true
		r.WithCensus(func(c *census.Census) { c.Distinguish(pid) })
		placements, _ := wire.Inspect.Call(i.ctx, r, pid)
		for _, placement := range placements {
			r.placements[placeKey{pid, placement.File}] = placement
		}
	}
	placement, ok := r.placements[placeKey{pid, file}]
	return placement, ok
}

// Compare finds out whether a path leads to a pinned file, if it leads anywhere.
func (i *Inspector) Compare(path string, file *File) (same, known bool) {
	found, _ := i.recorder.Target.Files().Existing(path)
	if len(found) == 0 {
		return false, false
	}
	return found[0].ID.Dev == file.Identity.Device && found[0].ID.Inode == file.Identity.Inode, true
}

// Survey describes every living process, or none if it is too late to ask.
func (i *Inspector) Survey() []procfs.Description {
	if i.survey == nil && i.recorder.session != nil {
		i.survey, _ = wire.Survey.Call(i.ctx, i.recorder, 0)
	}
	return i.survey
}
