// Package sessions knows the sessions of any probesh by what they have in the kernel: their
// names there, whether they live or are kept, and how to remove them.
package sessions

import (
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/tracefs"
)

// ID is "KEEPER_OWNER_RANDOM", after the pids of the keeper that began the session and of the
// probesh that started that. Sessions that older releases kept have no OWNER. Every name that
// the session has in tracefs is made from it.
type ID string

const (
	namePrefix     = "probesh_"
	everyoneSuffix = "_all"
	randomDigits   = 8
)

// NewID names a session of this keeper.
func NewID() ID {
	var random [randomDigits / 2]byte
	_, _ = rand.Read(random[:]) // it never fails
	return ID(fmt.Sprintf("%d_%d_%x", os.Getpid(), findOwner(), random))
}

// findOwner returns the nearest ancestor that runs this program, since sudo may stand
// between. If there is none, the keeper is its own owner.
func findOwner() int {
	self, _ := os.Stat("/proc/self/exe")
	for info, ok := procfs.Look(os.Getppid()); ok; info, ok = procfs.Look(info.Parent) {
		if program, err := os.Stat(procfs.Path(int32(info.PID), "exe")); err == nil && os.SameFile(self, program) {
			return info.PID
		}
	}
	return os.Getpid()
}

// pids returns those of the keeper and of the owner, which may be 0. It is false for
// anything that is no ID.
func (id ID) pids() (keeper, owner int32, ok bool) {
	parts := strings.Split(string(id), "_")
	numbers, random := parts[:len(parts)-1], parts[len(parts)-1]
	isRandom := len(random) == randomDigits && strings.Trim(random, "0123456789abcdef") == ""
	var pids [2]uint64
	ok = len(numbers) > 0 && len(numbers) <= len(pids)
	for i := 0; ok && i < len(numbers); i++ {
		var err error
		pids[i], err = strconv.ParseUint(numbers[i], 10, 31)
		ok = err == nil
	}
	return int32(pids[0]), int32(pids[1]), ok && isRandom
}

// sessionOf returns the session that an instance or a group belongs to.
func sessionOf(name string) (ID, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(name, everyoneSuffix), namePrefix)
	_, _, valid := ID(rest).pids()
	return ID(rest), ok && valid
}

// IsOurs says whether "group:event" belongs to some probesh.
func IsOurs(event string) bool {
	group, _, _ := strings.Cut(event, ":")
	_, ok := sessionOf(group)
	return ok
}

func (id ID) group() string { return namePrefix + string(id) }

// Instance names the tracefs instance for an audience.
func (id ID) Instance(audience wire.Audience) string {
	if audience == wire.Everyone {
		return id.group() + everyoneSuffix
	}
	return id.group()
}

// EventPrefix repeats the id, because uprobe_profile leaves out the group.
func (id ID) EventPrefix() string { return "p" + string(id) + "_" }

// Event names one of the session's uprobe events.
func (id ID) Event(number wire.EventID) tracefs.Event {
	return tracefs.Event{Group: id.group(), Name: id.EventPrefix() + strconv.Itoa(int(number))}
}

// keptMark is an event that is never enabled. It tells a kept session from one
// whose keeper died, and holds its name.
func (id ID) keptMark() tracefs.Event {
	return tracefs.Event{Group: id.group(), Name: "kept"}
}
