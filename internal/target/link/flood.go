package link

import (
	"context"
	"errors"

	"probesh/internal/base/memory"
)

// ErrFlood is the cause of a link that was ended to save the workstation's memory.
var ErrFlood = errors.New("probesh has no memory left for what it sends")

// EndAbove ends the link if this process comes to hold more than limit bytes. Each
// message has a limit of its own, but a device could send any number that must be
// kept: threads that never end, or records whose turn never comes.
func (l *Link) EndAbove(limit int64) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-l.ended
		cancel()
	}()
	go func() {
		if memory.AwaitExcess(ctx, limit) {
			l.end(ErrFlood)
		}
	}()
}
