package follow

import (
	"time"

	"golang.org/x/sys/unix"
)

// thrift is the state of a run that may be left on for days. While that has little to do, it uses one CPU.
type thrift struct {
	isOn bool
	// used is the shell's CPU time as of lookedAt.
	used     time.Duration
	lookedAt time.Time
}

// economize chooses, twice a second, by how busy the shell has been.
func (r *Run) economize() {
	const interval, busyShare = 500 * time.Millisecond, 4
	t := &r.thrift
	elapsed := time.Since(t.lookedAt)
	if elapsed < interval {
		return
	}
	used := cpuTime()
	isQuiet := !t.lookedAt.IsZero() && used-t.used < elapsed/busyShare
	t.used, t.lookedAt = used, time.Now()
	r.useOneCPU(isQuiet && r.session.AwaitsSlowCalls())
}

// Pause must follow the last Next of a loop. The run may go on later.
func (r *Run) Pause() { r.useOneCPU(false) }

func (r *Run) useOneCPU(on bool) {
	if on != r.thrift.isOn {
		r.thrift.isOn = on
		r.session.UseOneCPU(on)
	}
}

func cpuTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // every kernel has this clock
	return time.Duration(now.Nano())
}
