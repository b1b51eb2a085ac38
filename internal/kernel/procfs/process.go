package procfs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// An ID names one process for good: pids are reused, but not within one tick.
type ID struct {
	PID int
	// Started is in clock ticks since boot.
	Started uint64
}

// Info is a process's place among the others.
type Info struct {
	ID
	Parent, Session int
	// Comm is its command name, which the kernel cuts to 15 bytes.
	Comm string
	// Ended is set for a zombie, which runs nothing and only awaits its parent.
	Ended bool
	// Leaderless says that the first thread has exited, while others run on.
	Leaderless bool
}

// Look describes the process that has this pid now, if there is one.
func Look(pid int) (Info, bool) {
	text, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Info{}, false
	}
	return parseStat(pid, text)
}

// Positions in /proc/PID/stat, counted from the field after the name.
const (
	stateField   = 0
	parentField  = 1
	sessionField = 3
	threadsField = 17
	startedField = 19
)

func parseStat(pid int, text []byte) (Info, bool) {
	// The name may hold spaces and parentheses, but nothing after it does.
	open, closing := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	fields := bytes.Fields(text[closing+1:])
	if open < 0 || closing < open || len(fields) <= startedField {
		return Info{}, false
	}
	parent, err1 := strconv.Atoi(string(fields[parentField]))
	session, err2 := strconv.Atoi(string(fields[sessionField]))
	threads, err3 := strconv.Atoi(string(fields[threadsField]))
	started, err4 := strconv.ParseUint(string(fields[startedField]), 10, 64)
	zombie := bytes.ContainsAny(fields[stateField], "ZX")
	info := Info{
		ID: ID{pid, started}, Parent: parent, Session: session, Comm: string(text[open+1 : closing]),
		Ended: zombie && threads <= 1, Leaderless: zombie && threads > 1,
	}
	return info, errors.Join(err1, err2, err3, err4) == nil
}

// All describes every process that can be seen.
func All() ([]Info, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w; mount /proc", err)
	}
	var all []Info
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if info, ok := Look(pid); ok {
				all = append(all, info)
			}
		}
	}
	return all, nil
}

// Alive tells whether the process still runs.
func (id ID) Alive() bool {
	info, ok := Look(id.PID)
	return ok && info.ID == id && !info.Ended
}

// Signal sends a signal, unless the process is gone, which is no error.
func (id ID) Signal(signal syscall.Signal) error {
	// The handle is a pidfd, so it stays with whichever process is checked next.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if !id.Alive() {
		return nil
	}
	if err := handle.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}
