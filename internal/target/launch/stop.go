package launch

import (
	"time"

	"probesh/internal/kernel/procfs"
)

// Stop ends the program and its descendants, with SIGTERM and after timeout
// with SIGKILL, and returns when they are gone. known is procfs.Lineage.Known.
func (p *Child) Stop(timeout time.Duration, known ...int) error {
	lineage := procfs.Lineage{Leader: p.id, OwnSession: p.mode != Foreground, Known: known}
	err := lineage.Stop(timeout)
	if !p.id.Alive() {
		<-p.done
	}
	return err
}
