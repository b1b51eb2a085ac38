package session

import (
	"context"
	"time"

	"probesh/internal/target/launch"
)

// namingLaunch is one whose runtimes were asked to name their generated code, in files.
type namingLaunch struct {
	members func() []int32
	cwd     string
	began   time.Time
}

func (s *Session) expectNameFiles(pid int32, spec launch.Spec) {
	if spec.JIT {
		s.naming = append(s.naming, namingLaunch{s.engine.KeepMembers(pid), spec.Cwd, time.Now()})
	}
}

func (s *Session) removeNameFiles() {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(s.life, patience)
	defer cancel()
	for _, l := range s.naming {
		files := launch.NameFiles{PIDs: l.members(), Cwd: l.cwd, Age: time.Since(l.began)}
		if err := s.Target.RemoveNameFiles(ctx, files); err != nil {
			s.Console.Warn("files_left", "cannot remove the traced processes' /tmp/perf-*.map and /tmp/jit-*.dump: %v", err)
		}
	}
}
