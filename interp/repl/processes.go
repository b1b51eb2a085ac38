package repl

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"probesh/internal/session"
)

// letBriefOnesFinish holds the prompt back for a moment after a launch, so that
// the output of a program such as ls comes before it and not through it.
func letBriefOnesFinish(launched []*session.Process) {
	moment := time.After(200 * time.Millisecond)
	for _, process := range launched {
		select {
		case <-process.Done():
		case <-moment:
			return
		}
	}
}

// watchExits tells of each process that is running now and exits before ctx ends.
func watchExits(ctx context.Context, processes []*session.Process) <-chan string {
	news := make(chan string, len(processes))
	for _, process := range processes {
		if !process.Running() {
			continue
		}
		go func() {
			select {
			case <-process.Done():
				text := fmt.Sprintf("%s (pid %d) has exited", filepath.Base(process.Argv[0]), process.PID)
				if code, known := process.ExitCode(); known {
					text += fmt.Sprintf(", with code %d", code)
				}
				news <- text
			case <-ctx.Done():
			}
		}()
	}
	return news
}
