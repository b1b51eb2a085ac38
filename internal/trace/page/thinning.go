package page

import "slices"

// mostLanes bounds the threads in the timeline. A Go server has a goroutine for each request.
const mostLanes = 2000

// choice is the calls that the timeline has room for.
type choice struct {
	*callList
	kept     []bool
	laneKept []bool
	// room is how many more calls fit, and laneRoom how many more lanes.
	room, laneRoom int
}

// choose keeps the slowest calls, and an even spread of those that are not timed.
// A few of each function's come first, or a quick function would vanish.
func choose(calls *callList, room int) *choice {
	c := &choice{calls, make([]bool, len(calls.all)), make([]bool, len(calls.lanes)), room, mostLanes}
	for _, i := range calls.slowestFirst[:min(slowestShown, calls.timed)] {
		c.keep(i)
	}
	const mostOfEach = 50
	ofEach := min(max(room/4/len(calls.functions), 1), mostOfEach)
	taken := make([]int, len(calls.functions))
	for _, i := range calls.slowestFirst {
		if function := calls.all[i].function; taken[function] < ofEach {
			taken[function]++
			c.keep(i)
		}
	}

	// The untimed calls get what the timed ones leave, and at least a fifth.
	untimedRoom := min(len(calls.all)-calls.timed, room/5)
	for _, i := range calls.slowestFirst {
		if c.room <= untimedRoom {
			break
		}
		c.keep(i)
	}
	c.spreadUntimed()
	return c
}

// keep takes a call and, as far as there is room, those that it lies in.
func (c *choice) keep(i int32) {
	lane := c.all[i].lane
	if !c.laneKept[lane] && (c.laneRoom == 0 || c.room == 0) {
		return
	}
	if !c.laneKept[lane] {
		c.laneKept[lane] = true
		c.laneRoom--
	}
	for ; i != noCall && !c.kept[i] && c.room > 0; i = c.all[i].parent {
		c.kept[i] = true
		c.room--
	}
}

// spreadUntimed shares the room among the functions, so that a rare one keeps all its calls.
func (c *choice) spreadUntimed() {
	totals := make([]int, len(c.functions))
	for i := range c.all {
		if !c.all[i].isTimed() {
			totals[c.all[i].function]++
		}
	}
	quota := fairShare(totals, c.room)
	seen := make([]int, len(c.functions))
	for i := range c.all {
		if call := &c.all[i]; !call.isTimed() {
			n, total := seen[call.function], totals[call.function]
			seen[call.function]++
			if n*quota%total < quota { // true for quota of each total, evenly apart
				c.keep(int32(i))
			}
		}
	}
}

// fairShare returns the most that any one demand may get, if together they have only so much room.
func fairShare(demands []int, room int) int {
	sorted := slices.Sorted(slices.Values(demands))
	for i, demand := range sorted {
		if share := room / (len(sorted) - i); demand > share {
			return share
		}
		room -= demand
	}
	return sorted[len(sorted)-1]
}

// crowd stands for neighbouring calls that were left out, so that their time does not look idle.
type crowd struct {
	Lane  int32 `json:"lane"`
	Depth int32 `json:"depth"`
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	Calls int   `json:"calls"`
}

// crowds gathers the calls that were left out, as finely as a limit allows. It passes
// over those that lie within others that were left out.
func (c *choice) crowds(most int) []crowd {
	const finest = 20_000 // parts of the window
	for reach := max(c.trace.Duration()/finest, 1); ; reach *= 4 {
		crowds := c.crowdsWithin(reach)
		if len(crowds) <= most || reach > c.trace.Duration() {
			return crowds[:min(len(crowds), most)]
		}
	}
}

// crowdsWithin joins the calls of a row that are no further apart than reach.
// The calls that were kept are drawn over the crowds, so they part none.
func (c *choice) crowdsWithin(reach int64) []crowd {
	var crowds []crowd
	latest := make([][]int, len(c.lanes)) // by lane and depth: a place in crowds, counted from 1
	// One of the lanes that were left out stands for them all.
	forOthers := int32(slices.Index(c.laneKept, false))
	for i := range c.all {
		call := c.all[i]
		if c.kept[i] || (call.parent != noCall && !c.kept[call.parent]) {
			continue
		}
		if !c.laneKept[call.lane] {
			call.lane = forOthers
		}
		for len(latest[call.lane]) <= int(call.depth) {
			latest[call.lane] = append(latest[call.lane], 0)
		}
		place := &latest[call.lane][call.depth]
		if *place == 0 || call.start-crowds[*place-1].End > reach {
			crowds = append(crowds, crowd{Lane: call.lane, Depth: call.depth, Start: call.start})
			*place = len(crowds)
		}
		crowds[*place-1].End = max(crowds[*place-1].End, call.start+call.duration)
		crowds[*place-1].Calls++
	}
	return crowds
}
