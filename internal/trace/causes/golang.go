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

// waitReason says why a thread or a goroutine is blocked. A parked goroutine is not in the kernel.
func waitReason(kernel []string, lines []trace.Line) Reason {
	if len(kernel) > 0 || len(lines) == 0 || lines[0].Function != "runtime.gopark" {
		return blockedReason(kernel)
	}
	for _, line := range lines {
		if reason := reasonIn([]string{line.Function}, parkedSigns, Other); reason != Other || !line.IsSystem() {
			return reason
		}
	}
	return Other
}

// idlesInGo reports whether a thread is one of those that run a Go program's goroutines.
func (s *Stalls) idlesInGo() bool {
	isScheduler := func(l trace.Line) bool { return l.Function == "runtime.findRunnable" }
	return s.Idle != nil && slices.ContainsFunc(s.Idle.Lines(), isScheduler)
}
