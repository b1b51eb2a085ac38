package causes

import (
	"slices"
	"strings"

	"probesh/internal/trace"
)

// The reasons that only a goroutine has for being blocked.
const (
	Lock    Reason = "lock"
	Channel Reason = "channel"
	GC      Reason = "gc"
)

// parkedSigns tell why a goroutine is parked, from the function of the library that parked it.
var parkedSigns = []sign{
	{Channel, strings.Fields(`runtime.chansend runtime.chanrecv runtime.selectgo runtime.block`)},
	{Socket, strings.Fields(`runtime.netpollblock`)},
	{Sleep, strings.Fields(`time.Sleep`)},
	{Lock, strings.Fields(`sync. internal/sync. internal/poll.runtime_Semacquire`)},
	{GC, strings.Fields(`runtime.gc runtime.GC runtime.stopTheWorld runtime.bgsweep runtime.bgscavenge`)},
}

// idlesInGo reports whether a thread is one of those that run a Go program's goroutines.
func (s *Stalls) idlesInGo() bool {
	isScheduler := func(l trace.Line) bool { return l.Function == "runtime.findRunnable" }
	return s.Idle != nil && slices.ContainsFunc(s.Idle.Lines(), isScheduler)
}
