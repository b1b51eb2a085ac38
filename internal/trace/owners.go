package trace

// A fiber may enter a call on one thread and return from it on another. Its
// stack goes with it, and no two live calls of a process share a frame, so the
// return belongs to whichever thread entered that frame last: the frame's owner.

// frameOwners knows the owner of each frame, for one probe.
type frameOwners struct {
	byFrame map[processFrame]*openCalls
	// takeovers counts how often a frame has passed from one thread to another.
	takeovers int
}

type processFrame struct {
	pid   int32
	frame int64
}

// ownership is a frame that a thread is known to own, until the next takeover.
// A thread mostly enters one frame again and again, which this spares the map.
type ownership struct {
	frame     int64
	takeovers int
}

// isShared reports whether other threads could have a call in the same frame.
// Goroutines' frames are measured from the top of each one's own stack.
func isShared(thread *Thread, frame int64) bool { return frame != 0 && thread.Task == 0 }

// enter makes open the owner of a frame.
func (f *frameOwners) enter(open *openCalls, thread *Thread, frame int64) {
	if !isShared(thread, frame) || open.owns == (ownership{frame, f.takeovers}) {
		return
	}
	key := processFrame{thread.PID, frame}
	owner := f.byFrame[key]
	if owner != nil && owner != open {
		f.takeovers++
	}
	if owner != open {
		f.byFrame[key] = open
	}
	open.owns = ownership{frame, f.takeovers}
}

// leave returns the call that a return in a frame ends, on open's thread or another.
func (f *frameOwners) leave(open *openCalls, thread *Thread, frame int64) (index int, found bool) {
	if !isShared(thread, frame) || open.owns == (ownership{frame, f.takeovers}) {
		return open.leave(frame)
	}
	owner := f.byFrame[processFrame{thread.PID, frame}]
	if owner == nil || owner == open {
		return open.leave(frame)
	}
	return owner.giveUp(frame)
}
