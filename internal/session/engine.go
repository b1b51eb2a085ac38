package session

import (
	"context"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/ui/console"
)

// Engine says which engine records probes in programs' code. Finding out may start the
// keeper, and so ask the user for a password.
func (s *Session) Engine(ctx context.Context) (choice engine.Choice, err error) {
	err = s.do(func() error {
		choice, err = s.engine.Choose(ctx)
		return err
	})
	return choice, err
}

// engineInUse is the zero Choice until the keeper runs, and never starts that.
func (s *Session) engineInUse() (choice engine.Choice) {
	if s.recorder.Gone() != nil {
		choice, _ = s.engine.Choose(s.life) // an engine that cannot be had is not in use
	}
	return choice
}

// warnOfNotices says what an engine could not do. stackKB is the limit of the BPF engine.
func warnOfNotices(out *console.Console, notices []collect.Notice, inUse engine.Choice, stackKB int) {
	for _, notice := range notices {
		switch {
		case notice == collect.UnnumberedThread:
			out.Warnf("a traced program has made a pid namespace within probesh's, and its events there have " +
				"made-up ids, no thread names and no callers; run probesh on the host to get those")
		case inUse.Name == engine.Ftrace:
			out.Warnf("a stack was cut short, as ftrace copies only 3 KB of each; "+
				"the bpf engine gives whole ones, but is not in use, since %s", inUse.WhyNotBPF)
		default:
			out.Warnf("a stack was cut short after %d KiB; raise that with configure(stack_kb=...)", stackKB)
		}
	}
}
