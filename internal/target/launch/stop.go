package launch

import (
	"errors"
	"fmt"
	"maps"
	"syscall"
	"time"

	"probesh/internal/kernel/procfs"
)

// killPatience is how long a killed process may take to go. Only one that is
// stuck in the kernel takes longer.
const killPatience = 10 * time.Second

// Stop ends the program and its descendants, with SIGTERM and after timeout
// with SIGKILL, and returns when they are gone.
//
// An orphan's ancestry cannot be read from /proc, so a caller that watched the
// forks passes the pids whose exits it has not seen, as known.
func (p *Child) Stop(timeout time.Duration, known ...int) error {
	f := p.family(known)
	if len(f.members) == 0 && f.leader == nil {
		<-p.done
		return nil
	}
	f.signal(syscall.SIGTERM)
	if !f.awaitEnd(timeout) {
		f.signal(syscall.SIGKILL)
		if !f.awaitEnd(killPatience) {
			for pid := range f.members {
				f.fail(fmt.Errorf("process %d survived SIGKILL; it is stuck in the kernel, so check the devices and mounts that it uses", pid))
			}
		}
	}
	if !p.id.Alive() {
		<-p.done
	}
	return f.err
}

// A family is the living processes that stem from one launch.
type family struct {
	members map[int]procfs.ID
	// leader is the program, if it was given a session of its own.
	leader *procfs.ID
	// foreign holds those that refused a signal, having changed their user.
	foreign map[procfs.ID]bool
	err     error
}

func (p *Child) family(known []int) *family {
	f := &family{members: map[int]procfs.ID{}, foreign: map[procfs.ID]bool{}}
	if p.id.Alive() {
		f.members[p.PID] = p.id
	}
	if p.mode != Foreground {
		f.leader = &p.id
	}
	for _, pid := range known {
		if info, ok := procfs.Look(pid); ok && pid != p.PID && info.Started >= p.id.Started {
			f.members[pid] = info.ID
		}
	}
	return f
}

func (f *family) fail(err error) { f.err = errors.Join(f.err, err) }

// refresh drops the members that ended, and adds and returns new ones.
func (f *family) refresh() (added []procfs.ID) {
	all, err := procfs.All()
	if err != nil {
		f.fail(err)
	}
	maps.DeleteFunc(f.members, func(_ int, id procfs.ID) bool { return !id.Alive() })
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
	if now, ok := procfs.Look(f.leader.PID); ok && now.ID != *f.leader {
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

func (f *family) send(id procfs.ID, sig syscall.Signal) {
	if err := id.Signal(sig); err != nil {
		f.fail(fmt.Errorf("cannot stop process %d: %w; it changed its user, so end it with sudo kill %[1]d", id.PID, err))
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
