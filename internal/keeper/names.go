package keeper

import (
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
)

// sessionID is "PID_RANDOM", after the keeper that began the session. Every
// name that the session has in tracefs is made from it.
type sessionID string

const (
	namePrefix     = "probesh_"
	everyoneSuffix = "_all"
	randomDigits   = 8
)

func newSessionID() sessionID {
	var random [randomDigits / 2]byte
	_, _ = rand.Read(random[:]) // it never fails
	return sessionID(fmt.Sprintf("%d_%x", os.Getpid(), random))
}

// founder is the pid of the keeper that began the session. It is false for
// anything that newSessionID cannot have returned.
func (id sessionID) founder() (int32, bool) {
	number, random, _ := strings.Cut(string(id), "_")
	pid, err := strconv.ParseUint(number, 10, 31)
	return int32(pid), err == nil && len(random) == randomDigits && strings.Trim(random, "0123456789abcdef") == ""
}

// sessionOf returns the session that an instance or a group belongs to.
func sessionOf(name string) (sessionID, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(name, everyoneSuffix), namePrefix)
	_, valid := sessionID(rest).founder()
	return sessionID(rest), ok && valid
}

// isOurs says whether "group:event" belongs to some probesh.
func isOurs(event string) bool {
	group, _, _ := strings.Cut(event, ":")
	_, ok := sessionOf(group)
	return ok
}

func (id sessionID) group() string { return namePrefix + string(id) }

func (id sessionID) instance(audience wire.Audience) string {
	if audience == wire.Everyone {
		return id.group() + everyoneSuffix
	}
	return id.group()
}

// eventPrefix repeats the id, because uprobe_profile leaves out the group.
func (id sessionID) eventPrefix() string { return "p" + string(id) + "_" }

func (id sessionID) event(number wire.EventID) tracefs.Event {
	return tracefs.Event{Group: id.group(), Name: id.eventPrefix() + strconv.Itoa(int(number))}
}

// keptMark is an event that is never enabled. It tells a kept session from one
// whose keeper died, and holds its name.
func (id sessionID) keptMark() tracefs.Event {
	return tracefs.Event{Group: id.group(), Name: "kept"}
}
