package tracetext

import (
	"fmt"
	"math"
	"strings"
	"unsafe"

	"probesh/internal/trace"
)

// losses works out when the events that a text says it lacks went missing.
type losses struct {
	builder *trace.Builder
	cpus    map[uint16]*cpuEvents
	// previous is the time of the line before, and first and last the extremes.
	previous, first, last int64
	// notices wait for the next event, which ends them.
	notices []notice
	// overwritten is the header's count of the oldest events, which a full
	// buffer dropped.
	overwritten uint64
	// bytes is about the memory of all the notices so far, and of their gaps.
	bytes int64
}

type cpuEvents struct {
	first, last int64
	count       int
}

// notice says that a CPU lost events; a count of 0 is unknown.
type notice struct {
	cpu   uint16
	count uint64
}

func newLosses(builder *trace.Builder) *losses {
	return &losses{builder: builder, cpus: map[uint16]*cpuEvents{}, first: math.MaxInt64}
}

// readHeader takes the count from "# entries-in-buffer/entries-written: 177/1020".
func (l *losses) readHeader(line string) {
	var kept, written uint64
	_, err := fmt.Sscanf(line, "# entries-in-buffer/entries-written: %d/%d", &kept, &written)
	if err == nil && written > kept {
		l.overwritten += written - kept
	}
}

// readNotice takes "CPU:0 [LOST 843 EVENTS]", whose count may be missing, or
// trace-cmd's "CPU:0 [843 EVENTS DROPPED]".
func (l *losses) readNotice(line string) bool {
	column, message := cutFirstField(line)
	digits, ok := strings.CutPrefix(column, "CPU:")
	cpu, isNumber := parseNumber(digits, trace.NoCPU)
	count, isNotice := between(message, "[LOST ", "EVENTS]")
	if !isNotice {
		count, isNotice = between(message, "[", "EVENTS DROPPED]")
	}
	if !ok || !isNumber || !isNotice {
		return false
	}
	l.note(uint16(cpu), count)
	return true
}

func (l *losses) note(cpu uint16, count string) {
	n, _ := parseNumber(trimBlanks(count), math.MaxInt64)
	l.notices = append(l.notices, notice{cpu, uint64(n)})
	l.bytes += 2 * int64(unsafe.Sizeof(trace.Gap{}))
}

// see takes each event's time and CPU.
func (l *losses) see(time int64, cpu uint16) {
	if l.first > l.last {
		l.previous = time
	}
	l.first, l.last = min(l.first, time), max(l.last, time)
	l.settle(time, cpu)
	events := l.cpus[cpu]
	if events == nil {
		events = &cpuEvents{first: time}
		l.cpus[cpu] = events
	}
	events.last, l.previous = time, time
	events.count++
}

// settle ends the waiting notices at an event. A CPU's loss began after its own
// last event, or with the trace if this is its first. Where the text has been
// filtered and shows nothing of that CPU, the notice's place is all we know.
func (l *losses) settle(time int64, cpu uint16) {
	for _, n := range l.notices {
		from := l.previous
		if events := l.cpus[n.cpu]; events != nil {
			from = events.last
		} else if n.cpu == cpu {
			from = l.first
		}
		l.builder.Lose(min(from, time-1), time, n.count)
	}
	l.notices = l.notices[:0]
}

// finish settles what remains, and returns the window that the events cover.
func (l *losses) finish() trace.Window {
	l.settle(l.last+1, trace.NoCPU)
	if l.overwritten > 0 {
		l.builder.Lose(l.first-1, l.wholeSince(), l.overwritten)
	}
	return trace.Window{Start: l.first, End: l.last, Imported: true}
}

// wholeSince returns the time from which no CPU's events were overwritten. The
// text does not say which buffers filled up. They are of one size, so one with
// a small fraction of the fullest one's events did not, however late it starts.
func (l *losses) wholeSince() int64 {
	const smallFraction = 8
	fullest := 0
	for _, events := range l.cpus {
		fullest = max(fullest, events.count)
	}
	since := l.first
	for _, events := range l.cpus {
		if events.count*smallFraction >= fullest {
			since = max(since, events.first)
		}
	}
	return since
}
