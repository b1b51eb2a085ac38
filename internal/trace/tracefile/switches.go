package tracefile

import (
	"cmp"
	"slices"

	"probesh/internal/trace"
)

// contextSwitch is a thread getting or leaving a CPU, which is all that version 2 has of a profile.
type contextSwitch struct {
	time int64
	to   trace.ThreadState
}

// decodeSwitches reads the times in which no switch is missing, and then the switches of
// the threads that had hit a probe.
func decodeSwitches(d *decoder) {
	var watched []trace.Interval
	for range d.list() {
		next := trace.Interval{From: d.int(), To: d.int()}
		d.failed = d.failed || next.From >= next.To || len(watched) > 0 && next.From < watched[len(watched)-1].To
		watched = append(watched, next)
	}
	byThread := map[int32][]contextSwitch{}
	var time int64
	var tid int32
	for range d.listOf(2 * trace.StretchBytes) {
		time, tid = time+d.int(), tid+int32(d.int())
		byThread[tid] = append(byThread[tid], contextSwitch{time, trace.ThreadState(d.below(int(trace.Blocked) + 1))})
	}
	if len(watched) == 0 {
		return
	}
	// Outside its calls a thread may have had switches that were not kept, so none counts as traced.
	profile, seen := &trace.Profile{}, map[trace.Thread]bool{}
	for _, thread := range d.Threads {
		ids := trace.Thread{PID: thread.PID, TID: thread.TID}
		if thread.Task != 0 || seen[ids] {
			continue
		}
		seen[ids] = true
		d.room -= int64(len(watched)+len(byThread[thread.TID])) * trace.StretchBytes
		if d.failed = d.failed || d.isFull(); d.failed {
			return
		}
		stretches := stretchesOf(byThread[thread.TID], watched)
		profile.Timelines = append(profile.Timelines, &trace.Timeline{Thread: thread, Stretches: stretches})
	}
	d.builder.SetProfile(func() *trace.Profile { return profile })
}

// stretchesOf leaves a gap before a switch that cannot follow the one before, so no span across it has a split.
func stretchesOf(switches []contextSwitch, watched []trace.Interval) (stretches []trace.Stretch) {
	slices.SortStableFunc(switches, func(a, b contextSwitch) int { return cmp.Compare(a.time, b.time) })
	for _, during := range watched {
		last := contextSwitch{during.From, trace.Running}
		endAt := func(time int64) {
			if last.time < time {
				stretch := trace.Stretch{Interval: trace.Interval{From: last.time, To: time}, State: last.to, CPU: trace.NoCPU}
				stretches = append(stretches, stretch)
			}
		}
		for ; len(switches) > 0 && switches[0].time < during.To; switches = switches[1:] {
			next := switches[0]
			if next.time < during.From {
				continue
			}
			if last.to == trace.Running && next.to == trace.Running {
				endAt(next.time - 1) // it has been off its CPU since some time that is not known
			} else if last.to == trace.Running || next.to == trace.Running {
				endAt(next.time)
			}
			last = next
		}
		endAt(during.To)
	}
	return stretches
}
