package trace

// Frames is a trace cut at each call of a marker. The pieces are made on demand,
// and share the trace's memory.
type Frames struct {
	whole  *Trace
	starts []int
}

// Frames cuts the trace at each entry or hit of the named probe. The last frame
// runs to the end of the trace. Events before the first belong to none.
func (t *Trace) Frames(marker string) Frames {
	frames := Frames{whole: t}
	events := t.Events(Named(marker))
	for i := range events.Len() {
		if row := events.row(i); t.store.rows.source(row).kind() != Return {
			frames.starts = append(frames.starts, row)
		}
	}
	return frames
}

// Len returns the number of frames.
func (f Frames) Len() int { return len(f.starts) }

// At returns frame i.
func (f Frames) At(i int) *Trace {
	frame := *f.whole
	frame.isFrame, frame.read = true, nil
	frame.first, frame.window.Usage = f.starts[i], Usage{}
	frame.window.Start = frame.store.rows.time(frame.first)
	if i+1 < len(f.starts) {
		frame.end = f.starts[i+1]
		frame.window.End = frame.store.rows.time(frame.end)
		frame.window.Interrupted, frame.window.Truncated = false, false
	}
	// An event may be stamped a moment after the window closed.
	frame.window.End = max(frame.window.End, frame.window.Start)
	return &frame
}
