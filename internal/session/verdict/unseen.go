package verdict

import (
	"fmt"

	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
)

// Unseen says which calls a probe that did fire has missed, because a process of its
// audience ran other code from the armed file's path. It returns "" if there are none.
func (j *Judge) Unseen(p *Evidence) string {
	const rearm = "resolve() and arm() it again"
	var found findings
	mapped := false
	for _, u := range j.usesOf(p) {
		if u.image.Ended != 0 && u.image.Ended < p.ArmedAt {
			continue
		}
		for i := range u.mappings {
			if m := &u.mappings[i]; m.File != p.File.Mapped {
				found.noteOther(p, u.image, m)
			} else {
				mapped = mapped || m.Time > p.ArmedAt
			}
		}
	}
	other := found.replaced
	switch {
	case other.image != nil && other.older:
		return fmt.Sprintf("%s runs an older %s, which has been replaced on disk, and its calls are not counted; "+
			"restart it, or trace that file with --pid or pid=", describe(other.image), other.path)
	case other.image != nil:
		return fmt.Sprintf("%s was replaced during the run, and calls in the new file, as by %s, are not counted; %s",
			p.File.Path, describe(other.image), rearm)
	case p.File.Change == wire.Rewritten, mapped && p.File.Change == wire.Replaced && p.File.Overlay:
		return fmt.Sprintf("%s was overwritten or replaced during the run, so calls may be missing; %s",
			p.File.Path, rearm)
	}
	return ""
}

// Replaced tells of an armed file that has left its path, or returns "".
func Replaced(file *recorder.File) string {
	if file.Change != wire.Replaced {
		return ""
	}
	return fmt.Sprintf("%s was replaced or removed during the run. The figures are of the file that was armed, "+
		"and leave out any process that runs a new one", file.Path)
}

// MappedWithoutLeader finds a traced process that mapped a probe's code after its first
// thread had gone, or returns "". Breakpoints that are for that one process miss such code.
func (j *Judge) MappedWithoutLeader(p *Evidence) (process string) {
	for _, u := range j.usesOf(p) {
		left := u.image.LeaderLeft
		for _, m := range u.mappings {
			if left > p.ArmedAt && m.Time > left && m.Executable && m.File == p.File.Mapped {
				return describe(u.image)
			}
		}
	}
	return ""
}
