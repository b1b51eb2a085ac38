package procfs

import (
	"errors"
	"fmt"
	"maps"
	"syscall"
	"time"
)

// killPatience is how long a killed process may take to go. Only one that is
// stuck in the kernel takes longer.
const killPatience = 10 * time.Second

// Lineage is a launched program and all that stems from it.
type Lineage struct {
	Leader ID
	// OwnSession says that the leader was given a session of its own.
	OwnSession bool
	// Known lists descendants. An orphan's ancestry cannot be read from /proc, so it
	// takes a caller that watched the forks.
	Known []int
	// Spare, if set, chooses processes that are to be left alone.
	Spare func(pid int) bool
}

// Stop ends the processes, with SIGTERM and after timeout with SIGKILL, and returns
// when they are gone.
func (l *Lineage) Stop(timeout time.Duration) error {
	f := l.family()
	if len(f.members) == 0 && f.leader == nil {
		return nil
	}
	f.signal(syscall.SIGTERM)
	if !f.awaitEnd(timeout) {
		f.signal(syscall.SIGKILL)
		if !f.awaitEnd(killPatience) {
			for pid := range f.members {
				f.fail(fmt.Errorf("process %d survived SIGKILL; it is stuck in the kernel, "+
					"so check the devices and mounts that it uses", pid))
			}
		}
	}
	return f.err
}

// A family is the living processes that stem from one launch.
type family struct {
	members map[int]ID
	// leader is the program, if it was given a session of its own.
	leader *ID
	// foreign holds those that refused a signal, having changed their user.
	foreign map[ID]bool
	spare   func(pid int) bool
	err     error
}

func (l *Lineage) family() *family {
	f := &family{members: map[int]ID{}, foreign: map[ID]bool{}, spare: l.Spare}
	if l.Leader.Alive() {
		f.members[l.Leader.PID] = l.Leader
	}
	if l.OwnSession {
		f.leader = &l.Leader
	}
	for _, pid := range l.Known {
		if info, ok := Look(pid); ok && pid != l.Leader.PID && info.Started >= l.Leader.Started {
			f.members[pid] = info.ID
		}
	}
	return f
}

func (f *family) fail(err error) { f.err = errors.Join(f.err, err) }

// refresh drops the members that ended, and adds and returns new ones.
func (f *family) refresh() (added []ID) {
	all, err := All()
	if err != nil {
		f.fail(err)
	}
	maps.DeleteFunc(f.members, func(_ int, id ID) bool { return !id.Alive() })
	session := f.session()
	for grew := true; grew; {
		grew = false
		for _, info := range all {
			_, member := f.members[info.PID]
			_, child := f.members[info.Parent]
			if !member && !info.Ended && !f.foreign[info.ID] && (child || info.Session == session) {
				f.members[info.PID], grew = info.ID, true
				added = append(added, info.ID)
			}
		}
	}
	return added
}

// session is the id of the program's own session, or -1. The kernel reuses the
// number only after that session has emptied.
func (f *family) session() int {
	if f.leader == nil {
		return -1
	}
	if now, ok := Look(f.leader.PID); ok && now.ID != *f.leader {
		return -1
	}
	return f.leader.PID
}

// signal freezes the family first, so that no member forks a child that the
// signal would miss, and then leaves it an orphan.
func (f *family) signal(sig syscall.Signal) {
	f.sendAll(syscall.SIGSTOP)
	for added := f.refresh(); len(added) > 0; added = f.refresh() {
		for _, id := range added {
			f.send(id, syscall.SIGSTOP)
		}
	}
	f.sendAll(sig)
	f.sendAll(syscall.SIGCONT)
}

func (f *family) sendAll(sig syscall.Signal) {
	for _, id := range f.members {
		f.send(id, sig)
	}
}

func (f *family) send(id ID, sig syscall.Signal) {
	var err error = syscall.EPERM
	if f.spare == nil || !f.spare(id.PID) {
		err = id.Signal(sig)
	}
	if err != nil {
		f.fail(fmt.Errorf("cannot stop process %d: %w; it changed its user, so end it with sudo kill %[1]d",
			id.PID, err))
		f.foreign[id] = true
		delete(f.members, id.PID)
	}
}

func (f *family) awaitEnd(timeout time.Duration) bool {
	deadline := time.Now().Add(timeout)
	for pause := time.Millisecond; len(f.members) > 0; pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
		f.refresh()
	}
	return true
}
