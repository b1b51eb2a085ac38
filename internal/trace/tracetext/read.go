// Package tracetext reads the text that ftrace and `perf script` print.
package tracetext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"probesh/internal/trace"
)

// Unread describes the lines that could not be read.
type Unread struct {
	Count int
	// Line and Text are the number and the start of the first.
	Line int
	Text string
}

// ErrTooLarge is the error for a recording that needs more memory than it may take.
var ErrTooLarge = errors.New("it does not fit in the memory limit")

// longestSilence is how many bytes may pass without an event. It ends the
// reading of something that is not a recording, and may be endless.
const longestSilence = 16 << 20

// Read makes a trace of text, in about memoryLimit bytes at most. Text with no
// event in it is an error.
func Read(r io.Reader, memoryLimit int64) (*trace.Trace, Unread, error) {
	start, err := io.ReadAll(io.LimitReader(r, lookAhead))
	if err != nil {
		return nil, Unread{}, err
	}
	labels, lines := labelsIn(start), scanLines(io.MultiReader(bytes.NewReader(start), r))
	builder := trace.NewBuilder()
	text := reader{
		builder: builder, losses: newLosses(builder),
		probes: map[string]trace.ProbeID{}, groups: map[string]string{}, labels: labels,
	}
	for number := 1; lines.Scan(); number++ {
		line := trimBlanks(strings.TrimPrefix(lines.Text(), "\ufeff"))
		if line != "" && !text.read(line) {
			text.skip(number, line)
		}
		text.silence += len(lines.Bytes()) + 1
		if err := text.check(number, memoryLimit); err != nil {
			return nil, text.unread, err
		}
	}
	text.flush()
	if err := lines.Err(); err != nil {
		return nil, text.unread, err
	}
	if builder.Len() == 0 {
		return nil, text.unread, text.noEvents()
	}
	if text.timeline.areDeltas() {
		return nil, text.unread, errDeltaTime
	}
	return builder.Finish(text.losses.finish(), nil), text.unread, nil
}

type reader struct {
	builder *trace.Builder
	losses  *losses
	probes  map[string]trace.ProbeID // by name and labels
	groups  map[string]string        // the first group seen with each name
	labels  trueLabels
	key     []byte

	payload payload
	// pending is the last event, held back while lines of its stack may follow.
	pending    trace.Record
	hasPending bool
	stack      []*trace.StackEntry
	stackBytes int64

	sawHeader bool
	unread    Unread
	timeline  timeline
	silence   int // the bytes since the last event
	// otherBytes estimates the memory that the builder does not count.
	otherBytes int64
}

// check says why reading cannot go on after a line.
func (r *reader) check(line int, memoryLimit int64) error {
	switch {
	case r.payload.hasFieldsOption():
		return errFieldsOption
	case r.builder.Bytes()+r.otherBytes+r.losses.bytes+r.stackBytes > memoryLimit:
		return ErrTooLarge
	case r.silence <= longestSilence:
		return nil
	case r.builder.Len() == 0 && !r.hasPending && r.unread.Count > 0:
		return r.noEvents()
	}
	return fmt.Errorf("there is no event in the %d MiB before line %d; give only the text of the recording",
		longestSilence>>20, line)
}

// read reports whether it understood the line.
func (r *reader) read(line string) bool {
	// A thread's name may start with '#', so events come first.
	if who, what, ok := cutPrefix(line); ok && !strings.HasPrefix(line, "# ") {
		r.flush()
		return r.readEvent(who, what)
	}
	switch {
	case strings.HasPrefix(line, "#"):
		r.readComment(line)
		return true
	case strings.HasPrefix(line, "=> "), strings.HasPrefix(line, "cpus="):
		return true // ftrace's stacks, which lack the direct caller; trace-cmd's header
	}
	if entry, ok := parseStackEntry(line); ok && r.hasPending {
		r.stack = append(r.stack, &entry)
		r.stackBytes += int64(unsafe.Sizeof(entry)) + int64(len(line))
		return true
	}
	return r.losses.readNotice(line)
}

func (r *reader) readComment(line string) {
	opensHeader := strings.HasPrefix(line, "# tracer:") || strings.HasPrefix(line, "# ========")
	if opensHeader && !r.sawHeader && !r.hasPending && r.builder.Len() == 0 {
		r.sawHeader, r.unread = true, Unread{} // what came before was a login banner
	}
	r.losses.readHeader(line)
}

func (r *reader) readEvent(who prefix, what string) bool {
	if count, lost := strings.CutPrefix(what, "PERF_RECORD_LOST lost "); lost {
		r.losses.note(who.cpu, count)
		r.losses.see(who.time, who.cpu)
		return true
	}
	if strings.HasPrefix(what, "PERF_RECORD_") || strings.HasSuffix(what, "stack trace>") && what[0] == '<' {
		return true
	}
	if !r.payload.parse(what) {
		return false
	}
	r.payload.rejoin(r.labels.learn(&r.payload))
	r.losses.see(who.time, who.cpu)
	r.timeline.see(who.time, who.thread.TID)
	r.hasPending, r.silence = true, 0
	who.thread.Comm = strings.Clone(who.thread.Comm) // or it would keep its whole line alive
	r.pending = trace.Record{
		Time: who.time, Probe: r.probe(&r.payload), Kind: r.payload.kind,
		Thread: r.builder.Thread(who.thread), CPU: who.cpu, Values: r.payload.values,
	}
	return true
}

func (r *reader) flush() {
	if r.hasPending {
		r.pending.Stack = r.builder.Stack(trace.Stack{Frames: r.stack})
		r.builder.Append(&r.pending)
	}
	r.hasPending, r.stack, r.stackBytes = false, r.stack[:0], 0
}

// probe returns the probe with the payload's name and labels. An event is named
// without its group, unless another group has taken that name.
func (r *reader) probe(p *payload) trace.ProbeID {
	name := p.name
	if group, taken := r.groups[name]; !taken {
		r.groups[name] = p.group
	} else if group != p.group && group != "" && p.group != "" {
		name = p.group + ":" + name
	}
	r.key = append(r.key[:0], name...)
	for _, label := range p.labels {
		r.key = append(append(r.key, ' '), label...)
	}
	id, seen := r.probes[string(r.key)]
	if !seen {
		id = r.builder.AddProbe(trace.Probe{Name: name, Labels: slices.Clone(p.labels)})
		r.probes[string(r.key)] = id
		r.otherBytes += 4*int64(unsafe.Sizeof(trace.Probe{})) + int64(len(r.key)+p.size)
	}
	return id
}

func (r *reader) skip(number int, line string) {
	const shown = 80
	r.unread.Count++
	if r.unread.Count == 1 {
		r.unread.Line, r.unread.Text = number, line[:min(len(line), shown)]
	}
}

func (r *reader) noEvents() error {
	switch {
	case r.unread.Count > 0:
		return fmt.Errorf("no line of it is an event; line %d is %q\n"+
			"give a saved trace, ftrace text with times in seconds and without latency-format, "+
			"or the output of `perf script` with at least the fields tid, time and event", r.unread.Line, r.unread.Text)
	case r.sawHeader:
		return errors.New("it has a header but no events, so nothing fired; record with probesh to learn why")
	}
	return errors.New("it is empty, and has no events; record it again")
}
