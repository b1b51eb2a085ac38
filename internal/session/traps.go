package session

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"probesh/internal/ui/console"
)

// A program that copies its own code copies the breakpoints in it. The kernel knows nothing of
// those, and sends SIGTRAP when one is reached. No tracer that uses uprobes can prevent that.

// noteTraps tells the user of each launched program that has died of SIGTRAP since it was last
// called. Until the next run, silent probes then get no verdict.
func (s *Session) noteTraps() {
	if !slices.ContainsFunc(s.probes, (*Probe).hasBreakpoints) {
		return
	}
	for _, p := range s.processes {
		if code, known := p.ExitCode(); !known || code != 128+int(unix.SIGTRAP) || p.trapNoted {
			continue
		}
		p.trapNoted = true
		s.trapDoubt = fmt.Sprintf("%s (pid %d) died of SIGTRAP, perhaps at a probe: a program that copies its own code "+
			"copies the breakpoint too, and calls of the copy are never counted", p.Argv[0], p.PID)
		s.Console.Warn("trap", "%s; if it runs well untraced, turn that copying off, or probe a function that it "+
			"does not copy", console.Escape(s.trapDoubt))
	}
}
