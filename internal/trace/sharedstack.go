package trace

// Some libraries run many fibers on one stack, which they copy out and in. Calls of
// different fibers then have the same frame, and nothing tells whose a return is.
//
// An entry in a frame that has an open call usually means that an exception ended that
// call. But if the frame then returns twice in a row, the earlier call was still alive.

// frameUse is what has happened in one frame.
type frameUse struct {
	// open counts the entries that no return has answered, and latest is the last of them.
	open, latest int
	justReturned bool
	time         int64 // of its last event
}

// dropSharedFrames takes the end from each call that had its frame at the same time as
// another, in the processes that prove to share a stack.
func (s *store) dropSharedFrames(events Events, calls []pair) {
	uses, sharing := map[processFrame]frameUse{}, map[int32]bool{}
	overlapping := map[int32][]int{} // indexes of calls, by process
	gaps, call := gapCursor{ahead: s.gaps}, -1
	for n := range events.n {
		k, i := s.rows.locate(events.row(n))
		thread, isEntry := &s.threads[k.thread[i]], k.source[i].kind() != Return
		if isEntry {
			call++
		}
		key := processFrame{thread.PID, optional(k.frame, i)}
		if !isShared(thread, key.frame) {
			continue
		}
		use := uses[key]
		if use.time < gaps.advance(k.time[i]) { // entries may have been lost since
			use = frameUse{}
		}
		switch {
		case isEntry && use.open > 0:
			overlapping[key.pid] = append(overlapping[key.pid], use.latest, call)
		case !isEntry && use.open > 0 && use.justReturned:
			sharing[key.pid] = true
		}
		if isEntry {
			uses[key] = frameUse{open: use.open + 1, latest: call, time: k.time[i]}
		} else {
			uses[key] = frameUse{open: max(0, use.open-1), latest: use.latest, time: k.time[i], justReturned: true}
		}
	}
	for pid := range sharing {
		for _, index := range overlapping[pid] {
			calls[index].end = 0
		}
	}
}
