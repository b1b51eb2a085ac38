package trace

import "slices"

// mostCarried bounds the events that go from one window to the next because they
// lie within calls that are still open.
const mostCarried = 100_000

// resume returns the window of a read: its events, after those that the previous
// window carries over.
func resume(previous, read *Trace, room int) *Trace {
	from := previous.store
	rows, thinned := from.rowsToCarry(room)
	j := newJoiner()
	j.keepsOrder = true
	j.copyEvents(previous, Events{store: from, rows: rows, n: len(rows)})
	j.copyEvents(read, read.Events(All()))
	j.copyCounts(read)
	if previous.window.End < read.window.Start {
		j.AddGap(Gap{From: previous.window.End, To: read.window.Start})
	}
	for _, gap := range read.Gaps() {
		j.AddGap(gap)
	}
	window := j.Finish(read.window, nil)
	window.first, window.store.profile = len(rows), read.store.profile

	counted := previous.countedWithinOpenCalls()
	window.store.seam.carried = map[uint32]history{}
	for _, row := range from.seam.open {
		moved, _ := slices.BinarySearch(rows, row)
		window.store.seam.carried[uint32(moved)] = history{thinned: thinned[row], counted: counted[row]}
	}
	return window
}

// rowsToCarry lists, in order, the open calls and the events within them. The
// newest calls come first to the room. The rest are thinned: of the events within
// one, only the longest system call is kept.
func (s *store) rowsToCarry(room int) (rows []uint32, thinned map[uint32]bool) {
	thinned = map[uint32]bool{}
	// For each Flow: where among its rows the open call after this one is, and
	// the row from which all are carried.
	later, wholeFrom := map[uint32]int{}, map[uint32]uint32{}
	for _, entry := range slices.Backward(s.seam.open) {
		id := s.flowOf(entry)
		flow, at := s.flowAt(entry)
		end, hasLater := later[id]
		if !hasLater {
			end = len(flow)
		}
		later[id] = at
		own := flow[at:end]
		if len(own) <= room && !s.seam.carried[entry].thinned && (!hasLater || !thinned[flow[end]]) {
			rows, wholeFrom[id] = append(rows, own...), entry
			room -= len(own)
			continue
		}
		thinned[entry] = true
		longest, unfinished := s.syscallsIn(own)
		rows = append(append(rows, entry), unfinished...)
		if longest.end != 0 {
			rows = append(rows, longest.entry, longest.end)
		}
	}
	// A return whose entry stays behind could be taken for another call's.
	strays := map[uint32]bool{}
	for _, p := range s.spansOfAll() {
		if from, carries := wholeFrom[s.flowOf(p.entry)]; carries && p.entry < from && p.end > from {
			strays[p.end] = true
		}
	}
	slices.Sort(rows)
	return slices.DeleteFunc(rows, func(row uint32) bool { return strays[row] }), thinned
}

// countedWithinOpenCalls returns, for each open call, the time that the totals of
// this window and those before it give to its recursive calls.
func (t *Trace) countedWithinOpenCalls() map[uint32]int64 {
	s := t.store
	type stack struct {
		of   *group
		flow uint32
	}
	open := map[stack][]uint32{}
	hasOpen := map[*group]bool{}
	for _, row := range s.seam.open {
		key := stack{s.groupAt(row), s.flowOf(row)}
		open[key], hasOpen[key.of] = append(open[key], row), true
	}
	direct := map[uint32]int64{} // within a call, and in no later open one
	for g := range hasOpen {
		for _, p := range t.Spans(Named(g.name)).Outermost().pairs {
			around := open[stack{g, s.flowOf(p.entry)}]
			if i, _ := slices.BinarySearch(around, p.entry); i > 0 {
				direct[around[i-1]] += s.duration(p) - s.seam.carried[p.entry].counted
			}
		}
	}
	counted := map[uint32]int64{}
	for _, rows := range open {
		var within int64
		for _, row := range slices.Backward(rows) {
			within += direct[row]
			counted[row] = within + s.seam.carried[row].counted
		}
	}
	return counted
}
