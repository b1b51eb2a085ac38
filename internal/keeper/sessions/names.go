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
	"probesh/internal/kernel/tracefs"
)

// ID is "PID_RANDOM", after the keeper that began the session. Every
// name that the session has in tracefs is made from it.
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
	return ID(fmt.Sprintf("%d_%x", os.Getpid(), random))
}

// founder is the pid of the keeper that began the session. It is false for
// anything that NewID cannot have returned.
func (id ID) founder() (int32, bool) {
	number, random, _ := strings.Cut(string(id), "_")
	pid, err := strconv.ParseUint(number, 10, 31)
	return int32(pid), err == nil && len(random) == randomDigits && strings.Trim(random, "0123456789abcdef") == ""
}

// sessionOf returns the session that an instance or a group belongs to.
func sessionOf(name string) (ID, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(name, everyoneSuffix), namePrefix)
	_, valid := ID(rest).founder()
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
