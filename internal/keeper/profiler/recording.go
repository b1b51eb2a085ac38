package profiler

import (
	"time"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/kallsyms"
	"probesh/internal/kernel/perf"
	"probesh/internal/kernel/procfs"
)

// recording is the profiler at work. It reads the rings in rounds.
type recording struct {
	abilities  record.Abilities
	everywhere bool
	// period is the time between two samples, or 0 if no stacks are taken.
	period     int64
	stackBytes int

	tracepoints                *tracepoints // nil if there are none
	fewRegisters, allRegisters registerSet
	events                     [][]perf.Event // by ring
	rings                      []*perf.PerCPU
	cpus                       []cpu

	slowing
	threads
	kernelStacks
	quotas quotas
	speeds speeds
	out    output
	// round is the time up to which the rings have been read.
	round int64
}

// cpu is what is known of one CPU, as of the record at hand.
type cpu struct {
	current int32
	// aliveAt is the time of its last record, and sampledAt that of its last sample. The
	// samples are in doubt until unsampledUntil.
	aliveAt, sampledAt, unsampledUntil int64
	// switchedAt is the time of the last record in its timelineRing.
	switchedAt int64
	// leaving is the stack of the thread that is about to leave it, or nil.
	leaving *stackCopy
	thinning
}

func newRecording(settings record.Settings, stream *record.Stream) (*recording, error) {
	r := &recording{
		everywhere: settings.Everywhere, period: periodFor(settings.Hz), out: output{stream: stream},
		fewRegisters: newRegisterSet(false), allRegisters: newRegisterSet(true),
		threads: newThreads(), cpus: make([]cpu, perf.CPUs()),
	}
	r.abilities.Period = r.period
	var err error
	if r.tracepoints, err = readTracepoints(); err != nil {
		r.abilities.NoWakes = err.Error()
	}
	if r.period > 0 {
		if r.table, err = kallsyms.Load(); err != nil {
			r.abilities.NoKernelNames = err.Error()
		}
		r.quotas, r.speeds = newQuotas(), findSpeeds(cpuFolder, len(r.cpus))
	}
	events, sizes := r.eventsFor(settings)
	for i := range events {
		ring, err := perf.OpenPerCPU(sizes[i], events[i]...)
		if err != nil {
			r.close()
			return nil, err
		}
		r.rings = append(r.rings, ring)
	}
	r.events, r.round = events, clock.Now()
	r.lose(r.round, r.round, 0)
	if r.everywhere {
		for _, process := range procfs.Living() {
			r.follow([]int32{process.PID}, true)
		}
	}
	return r, nil
}

// fds wake a poll when a ring begins to fill up.
func (r *recording) fds() (fds []int) {
	for _, ring := range r.rings {
		fds = append(fds, ring.FDs()...)
	}
	return fds
}

// pace is the longest time between two rounds. They must be frequent while they look for what
// the kernel does not report: the stacks of long waits, and the end of a throttling.
func (r *recording) pace() time.Duration {
	const least, most, idle = 10 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond
	switch {
	case r.period == 0:
		return time.Minute
	case r.isThinning() || len(r.stackless) > 0 || len(r.quotas.watched) > 0 || r.quotas.isEager():
		return min(max(least, 10*time.Duration(r.period)), most)
	}
	return idle
}

// readRound turns all that happened up to a time into records.
func (r *recording) readRound(until int64) {
	if until <= r.round {
		return
	}
	r.merge(until)
	r.sendHeld(until)
	for _, ring := range r.rings {
		for _, each := range ring.Rings {
			if each != nil {
				each.Release()
			}
		}
	}
	r.checkCPUs(until)
	if r.period > 0 {
		r.thin(until - r.round)
		r.quotas.poll(until, r.family, &r.out)
		r.speeds.poll(until, &r.out)
		r.readStackless(until)
		r.readBystanders(until)
	}
	r.forgetEnded(until)
	r.round = until
}

// checkCPUs gives new rings to the CPUs that have been offline.
func (r *recording) checkCPUs(now int64) {
	for _, ring := range r.rings {
		for _, number := range ring.Check() {
			r.cpus[number] = cpu{}
			r.lose(now, clock.Now(), 0)
		}
	}
}

func (r *recording) close() {
	for _, ring := range r.rings {
		ring.Close()
	}
}

// output is the records that have yet to be sent.
type output struct {
	stream *record.Stream
	data   []byte
	// time is that of the last record. One that comes a little late is given the same.
	time int64
}

func (o *output) add(r *record.Record) {
	o.time = max(o.time, r.Time)
	r.Time = o.time
	o.data = o.stream.Append(o.data, r)
}
