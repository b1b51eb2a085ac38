package drain

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/sideband"
)

// launched tracks the programs that the shell ends when it exits, with their descendants,
// so that the keeper can end them if the shell is killed. The drainer's lock guards it.
type launched struct {
	// lineageOf has each descendant's lineage, by pid. A pid leaves it only when it is
	// used again, because an exit record does not prove that a process has ended.
	lineageOf map[int32]*procfs.Lineage
	lineages  []*procfs.Lineage
}

func (l *launched) add(pid int32) {
	info, exists := procfs.Look(int(pid))
	owner, known := procfs.OwnerOf(int(pid))
	if !exists || !known {
		return
	}
	lineage := &procfs.Lineage{Leader: info.ID, OwnSession: info.Session == info.PID}
	if owner != 0 { // being root must not let us end what the user could not
		lineage.Spare = func(pid int) bool {
			user, _ := procfs.OwnerOf(pid)
			return user != owner
		}
	}
	if l.lineageOf == nil {
		l.lineageOf = map[int32]*procfs.Lineage{}
	}
	l.lineageOf[pid], l.lineages = lineage, append(l.lineages, lineage)
}

// note takes records of the side band.
func (l *launched) note(data []byte) {
	if len(l.lineages) == 0 {
		return
	}
	forks := slices.DeleteFunc(sideband.Decode(nil, data), func(r sideband.Record) bool {
		return r.Kind != sideband.Fork || r.PID != r.TID
	})
	slices.SortFunc(forks, func(a, b sideband.Record) int { return cmp.Compare(a.Time, b.Time) })
	for _, fork := range forks {
		own := l.lineageOf[fork.PID]
		switch parent := l.lineageOf[fork.ParentPID]; {
		case own != nil && own.Leader.PID == int(fork.PID): // the shell's own fork of it
		case parent != nil:
			l.lineageOf[fork.PID] = parent
		default:
			delete(l.lineageOf, fork.PID)
		}
	}
}

// stop ends them all as the shell would have, and returns once they are gone.
func (l *launched) stop() {
	const grace = 2 * time.Second
	for pid, lineage := range l.lineageOf {
		lineage.Known = append(lineage.Known, int(pid))
	}
	var stopping sync.WaitGroup
	for _, lineage := range l.lineages {
		stopping.Go(func() { _ = lineage.Stop(grace) }) // nobody is left to tell
	}
	stopping.Wait()
}

// Track adds a program to those that end with the shell.
func (d *Drainer) Track(pid int32) { d.Update(func() { d.launched.add(pid) }) }

// StopLaunched is for when the shell has gone, and takes no more records.
func (d *Drainer) StopLaunched() {
	d.Update(func() {
		if d.band != nil {
			d.launched.note(d.band.Drain())
		}
		d.launched.stop()
	})
}
