package export

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"

	"probesh/internal/trace"
)

// chromeEvent is an item of the Trace Event Format, which Perfetto opens.
type chromeEvent struct {
	Name     string         `json:"name"`
	Phase    string         `json:"ph"`
	Scope    string         `json:"s,omitempty"`
	Time     json.Number    `json:"ts"`
	Duration json.Number    `json:"dur,omitempty"`
	PID      int32          `json:"pid"`
	TID      int32          `json:"tid"`
	Args     map[string]any `json:"args,omitempty"`
}

// firstTaskTrack is above every thread id that Linux gives out.
const firstTaskTrack = 1 << 22

// track is a row of the viewer: a thread or, because its calls nest only among
// themselves, a goroutine.
type track struct {
	pid, tid int32
	name     string
}

type chromeWriter struct {
	out     *bufio.Writer
	encoder *json.Encoder
	started bool
	err     error

	tracks []*track
	byTask map[trace.Thread]*track
}

// writeChrome writes each span as a slice, and each other event as an instant.
func writeChrome(w *bufio.Writer, t *trace.Trace) error {
	c := chromeWriter{out: w, encoder: newEncoder(w), byTask: map[trace.Thread]*track{}}
	_, _ = w.WriteString("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n")
	for s := range steps(t) {
		if !s.closes && c.err == nil {
			c.writeStep(s)
		}
	}
	c.writeProfile(t)
	for _, gap := range t.Gaps() {
		if gap.Lost > 0 {
			c.write(chromeEvent{
				Name: "events lost", Phase: "i", Scope: "g", Time: microseconds(gap.From),
				Args: map[string]any{"count": gap.Lost},
			})
		}
	}
	for _, row := range c.tracks {
		label := chromeEvent{
			Name: "thread_name", Phase: "M", Time: "0", PID: row.pid, TID: row.tid,
			Args: map[string]any{"name": row.name},
		}
		c.write(label)
		if row.pid == row.tid {
			label.Name = "process_name"
			c.write(label)
		}
	}
	_, _ = w.WriteString("]}\n")
	return c.err
}

func (c *chromeWriter) writeStep(s *step) {
	row := c.track(s.Thread)
	e := chromeEvent{
		Name: s.Probe.Name, Phase: "i", Scope: "t", Time: microseconds(s.Time),
		PID: row.pid, TID: row.tid, Args: jsonArgs(&s.Event, viewerValue),
	}
	retval := s.Retval
	if s.opens != nil {
		e.Phase, e.Scope, e.Duration, retval = "X", "", microseconds(s.opens.Duration()), s.opens.Return.Retval
	} else if s.Kind == trace.Return {
		e.Name += " (return)"
	}
	if retval.Kind() != trace.None {
		e.Args[freeKey(e.Args, "retval")] = viewerValue(retval)
	}
	if s.Stack != nil {
		e.Args[freeKey(e.Args, "stack")] = stackLabels(s.Stack)
	}
	c.write(e)
}

// freeKey keeps what we add to the arguments from hiding one of the same name.
func freeKey(args map[string]any, key string) string {
	if _, taken := args[key]; taken {
		return freeKey(args, "$"+key)
	}
	return key
}

// viewerValue spells as text what JavaScript's numbers would round.
func viewerValue(v trace.Value) any {
	const exact = 1 << 53
	if v.Kind() == trace.Pointer || v.Kind() == trace.Uint && v.Uint() > exact ||
		v.Kind() == trace.Int && (v.Int() > exact || v.Int() < -exact) {
		return v.String()
	}
	return jsonValue(v)
}

// track returns a thread's row, under the latest name that the thread has had.
func (c *chromeWriter) track(thread trace.Thread) *track {
	row := c.byTask[thread.Flow()]
	if row == nil {
		row = &track{pid: thread.PID, tid: thread.TID, name: fmt.Sprintf("thread %d", thread.TID)}
		if thread.PID == trace.NoPID {
			row.pid = thread.TID
		}
		if thread.Task != 0 {
			row.tid, row.name = firstTaskTrack+int32(len(c.tracks)), fmt.Sprintf("%s goroutine %#x", thread.Comm, thread.Task)
		}
		c.byTask[thread.Flow()] = row
		c.tracks = append(c.tracks, row)
	}
	if thread.Task == 0 {
		row.name = cmp.Or(thread.Comm, row.name)
	}
	return row
}

func (c *chromeWriter) write(e chromeEvent) { writeItem(c, &e) }

func writeItem[E chromeEvent | chromeArrow](c *chromeWriter, e *E) {
	if c.started {
		_ = c.out.WriteByte(',')
	}
	c.started = true
	c.err = cmp.Or(c.err, c.encoder.Encode(e))
}
