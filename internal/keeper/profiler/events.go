package profiler

import (
	"cmp"
	"fmt"
	"math/bits"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/perf"
	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/tracefs"
)

// The rings that each CPU has. A flood in one of the later ones cannot cost the first any records.
const (
	timelineRing = iota // every switch and wake
	sampleRing          // the stack of what is running, at each tick of a clock
	pauseRing           // the stacks of some switches and wakes; see thinning.go
)

// The events of the pauseRing.
const switchEvent, wakeEvent = 0, 1

// The bits of a tracepoint's common_flags.
const inHardIRQ, inSoftIRQ, inNMI = 0x08, 0x10, 0x40

// tracepoints is the layout of the scheduler's tracepoints.
type tracepoints struct {
	switchID, wakingID uint16
	// These are offsets in a record. The ids there are those of the initial pid namespace.
	flagsAt, currentAt, wokenAt, stateAt, nextAt int
	// size holds the fields of a wake, and switchSize those of a switch.
	size, switchSize int
}

func readTracepoints() (*tracepoints, error) {
	fs, err := tracefs.Mount()
	if err != nil {
		return nil, err
	}
	switches, switchErr := fs.Format(tracefs.Event{Group: "sched", Name: "sched_switch"})
	wakes, wakeErr := fs.Format(tracefs.Event{Group: "sched", Name: "sched_waking"})
	if err := cmp.Or(switchErr, wakeErr); err != nil {
		return nil, err
	}
	t := &tracepoints{switchID: switches.ID, wakingID: wakes.ID}
	offsetOf := func(format tracefs.Format, name string, size *int) int {
		field, exists := format.Field(name)
		if !exists {
			err = fmt.Errorf("the scheduler's tracepoints have no field %s", name)
		}
		*size = max(*size, field.Offset+4)
		return field.Offset
	}
	t.flagsAt, t.currentAt = offsetOf(wakes, "common_flags", &t.size), offsetOf(wakes, "common_pid", &t.size)
	t.wokenAt = offsetOf(wakes, "pid", &t.size)
	t.stateAt, t.nextAt = offsetOf(switches, "prev_state", &t.switchSize), offsetOf(switches, "next_pid", &t.switchSize)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// switchesByTracepoint reports whether a switch's one tracepoint tells all. If not, perf's own
// two records are needed too, which have the ids of this pid namespace.
func (r *recording) switchesByTracepoint() bool { return r.tracepoints != nil && r.localIDs == nil }

func newEvent(kind uint32, config uint64, filter string) perf.Event {
	attr := unix.PerfEventAttr{Type: kind, Config: config, Sample: 1, Sample_type: perf.SampleFields}
	return perf.Event{PerfEventAttr: attr, Filter: filter}
}

// schedulerEvents returns an event for switches and, if there are tracepoints, one for wakes.
func (t *tracepoints) schedulerEvents(switchFilter, wakeFilter string) []perf.Event {
	if t == nil {
		return []perf.Event{newEvent(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_CONTEXT_SWITCHES, "")}
	}
	return []perf.Event{
		switchEvent: newEvent(unix.PERF_TYPE_TRACEPOINT, uint64(t.switchID), switchFilter),
		wakeEvent:   newEvent(unix.PERF_TYPE_TRACEPOINT, uint64(t.wakingID), wakeFilter),
	}
}

// topBytes is how much of its stack is copied at every switch of a thread. That is too little to
// cost much, and mostly enough to tell two callers of one function that waits apart.
const topBytes = 512

// eventsFor returns the events of each ring that the settings need, and the ring's size.
func (r *recording) eventsFor(settings record.Settings) (events [][]perf.Event, sizes []int) {
	const timelineKB, mostStackBytes, allSamplesBytes = 4 << 10, 63 << 10, 64 << 20
	timeline := r.tracepoints.schedulerEvents("", "")
	for i := range timeline {
		timeline[i].Sample_regs_user = r.fewRegisters.mask
	}
	timeline[switchEvent].Bits = unix.PerfBitTask
	if !r.switchesByTracepoint() {
		timeline[switchEvent].Bits |= unix.PerfBitContextSwitch
	}
	events, sizes = [][]perf.Event{timelineRing: timeline}, []int{ringSize(cmp.Or(settings.BufferKB, timelineKB) << 10)}
	if settings.Hz == 0 {
		return events, sizes
	}

	for i := range timeline {
		timeline[i].Sample_type |= unix.PERF_SAMPLE_STACK_USER
	}
	timeline[switchEvent].Sample_stack_user = topBytes
	r.stackBytes = min(settings.StackKB<<10, mostStackBytes)
	clock := newEvent(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_CPU_CLOCK, "")
	clock.Sample, clock.Bits = uint64(r.period), unix.PerfBitExcludeIdle
	// Reading a ring makes switches of probesh's own, which must not fill it again.
	notOurs := "prev_pid != 0"
	if name := procfs.NameOf(int32(os.Getpid())); !strings.ContainsAny(name, `"\`) {
		notOurs += ` && prev_comm != "` + name + `"`
	}
	pauses := r.tracepoints.schedulerEvents(notOurs, fmt.Sprintf("common_flags & %d", inSoftIRQ))
	for i := range pauses {
		pauses[i].Bits = unix.PerfBitExcludeCallchainUser
	}
	events = append(events, []perf.Event{clock}, pauses)
	for _, ring := range events[sampleRing:] {
		for i := range ring {
			ring[i].Sample_type |= unix.PERF_SAMPLE_CALLCHAIN | unix.PERF_SAMPLE_STACK_USER
			ring[i].Sample_regs_user = r.allRegisters.mask
		}
		ring[0].Sample_stack_user = uint32(r.stackBytes)
	}
	// A record takes the room of the longest stack, however little of it is used.
	const held = 250 // records
	size := min(held*r.stackBytes, allSamplesBytes/perf.CPUs())
	return events, append(sizes, ringSize(max(size, 2<<20)), ringSize(max(size/2, 2<<20)))
}

// ringSize rounds up to what the kernel takes.
func ringSize(bytes int) int { return max(1<<bits.Len(uint(bytes-1)), os.Getpagesize()) }

// periodFor returns the time between samples. A kernel without fine timers can give no less than its tick.
func periodFor(hz int) int64 {
	if hz == 0 {
		return 0
	}
	var resolution unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC, &resolution) // which every kernel has
	return max(int64(time.Second)/int64(hz), resolution.Nano())
}
