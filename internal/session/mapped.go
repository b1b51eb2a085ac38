package session

import (
	"slices"

	"probesh/internal/kernel/procfs"
)

// MappedFile is a file whose code a traced process has mapped.
type MappedFile struct {
	Path string
	ID   procfs.FileID
	// PID is a living process that has it, or 0.
	PID int32
}

// MappedCode lists the programs and libraries of the traced processes: those that live, and
// those that the latest read knew of. It also says whether that is certain to be all.
func (s *Session) MappedCode() (files []MappedFile, isComplete bool) {
	defer s.lock.hold()()
	if !s.engine.HasFollowed() {
		return nil, true
	}
	isComplete = s.engine.WhyNoCensus() == "" && !s.lastCensus.TracedBlind
	seen := map[procfs.FileID]bool{}
	for _, image := range slices.Concat(s.engine.Living().Images, s.lastCensus.Images) {
		if !image.Traced() {
			continue
		}
		isComplete = isComplete && (image.Complete || len(image.Mappings) == 0)
		pid := image.PID
		if image.Ended != 0 {
			pid = 0
		}
		for _, m := range image.Mappings {
			// What is shared is generated code, which has its file only to be mapped twice.
			if m.Executable && !m.Shared && m.File.Inode != 0 && !seen[m.File] {
				seen[m.File] = true
				files = append(files, MappedFile{m.Path, m.File, pid})
			}
		}
	}
	return files, isComplete
}
