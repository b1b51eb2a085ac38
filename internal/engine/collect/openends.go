package collect

import (
	"time"

	"probesh/internal/engine/calls"
	"probesh/internal/probe"
)

// The calls of a plan with a probe.OpenEnd may end only at their return points. This file
// knows which of those have sites, and finds out which others should have.

// ReturnPoint is a return address, as a place in a file.
type ReturnPoint struct {
	// Inode has only the low half of the number, since overlayfs may add to it.
	Inode  uint32
	Offset uint64
}

// WantedPoint is a return point without a site, at which a call has probably ended.
type WantedPoint struct {
	ReturnPoint
	Probe calls.Key
	// Path is the name of its file in the process PID.
	Path string
	PID  int32
}

// Untimed says that some calls of a probe came back at points without a site.
type Untimed struct {
	Probe calls.Key
	Calls int
}

// openEnd is the state of one probe's return points.
type openEnd struct {
	// since has the time from which each point has had a site.
	since map[ReturnPoint]int64
	// unwatched has the open calls that began before their points had sites. Such a call may
	// have ended unseen, so no later hit of its point can be trusted to be its end.
	unwatched map[calls.ID]unwatchedCall
	asked     map[ReturnPoint]bool
	wanted    []WantedPoint
	// lost counts the unwatched calls that are known to be over.
	lost int
}

type unwatchedCall struct {
	point  WantedPoint // its Offset is 0 if it is in no file
	thread *Thread
	began  int64
}

// maxAsked bounds the points that are added to one probe while it runs.
const maxAsked = 1024

func newOpenEnd() *openEnd {
	return &openEnd{
		since: map[ReturnPoint]int64{}, unwatched: map[calls.ID]unwatchedCall{}, asked: map[ReturnPoint]bool{},
	}
}

// AddExtension makes the hits of one probe count as another's.
func (c *Collector) AddExtension(key, of calls.Key) {
	c.With(func(in *Intake) { in.extended[key] = of })
}

// RemoveExtension undoes AddExtension.
func (c *Collector) RemoveExtension(key calls.Key) {
	c.With(func(in *Intake) { delete(in.extended, key) })
}

// WatchPoints says that a probe has had sites since a time for some return addresses in a file,
// which goes by either of two inodes. With a time of math.MaxInt64 it has them no more.
func (c *Collector) WatchPoints(key calls.Key, inodes [2]uint64, offsets []uint64, since int64) {
	c.With(func(in *Intake) {
		p := in.probes.Get(key)
		if p == nil || p.openEnd == nil {
			return
		}
		for _, offset := range offsets {
			for _, inode := range inodes {
				point := ReturnPoint{uint32(inode), offset}
				p.openEnd.since[point] = since
				delete(p.openEnd.asked, point)
			}
		}
	})
}

// WantedPoints returns, each only once, the points that should get sites.
func (c *Collector) WantedPoints() (wanted []WantedPoint) {
	// A call that is younger will probably yet end at one of its function's own returns.
	const patience = int64(time.Millisecond)
	c.With(func(in *Intake) {
		for _, p := range in.probes {
			if p == nil || p.removed || p.openEnd == nil {
				continue
			}
			for _, call := range p.openEnd.unwatched {
				if in.watermark-call.began > patience {
					p.openEnd.want(call)
				}
			}
			wanted, p.openEnd.wanted = append(wanted, p.openEnd.wanted...), nil
		}
	})
	return wanted
}

func (e *openEnd) want(call unwatchedCall) {
	point := call.point.ReturnPoint
	since, known := e.since[point]
	if point.Offset != 0 && (!known || since == never) && !e.asked[point] && len(e.asked) < maxAsked {
		e.asked[point], e.wanted = true, append(e.wanted, call.point)
	}
}

// admit passes a hit through the open calls, and says whether it is a real entry or return.
func (in *Intake) admit(hit *Hit, p *probeState) bool {
	id, rule := callOf(hit, p.key), &hit.Site.Rule
	if p.openEnd == nil {
		return in.open.Admit(rule, id, hit.Caller, hit.Thread)
	}
	earlier, isUnwatched := p.openEnd.unwatched[id]
	if isUnwatched && rule.InCaller || !in.open.Admit(rule, id, hit.Caller, hit.Thread) {
		return false
	}
	if isUnwatched {
		delete(p.openEnd.unwatched, id)
	}
	if rule.Role == probe.Entry {
		if isUnwatched {
			p.openEnd.lost++
			p.openEnd.want(earlier)
		}
		p.openEnd.enter(hit, id)
	}
	return true
}

// enter notes a new call if its return point has no site.
func (e *openEnd) enter(hit *Hit, id calls.ID) {
	image := hit.Thread.Image
	call := unwatchedCall{point: WantedPoint{Probe: id.Probe, PID: image.PID}, thread: hit.Thread, began: hit.Time}
	if m, inFile := image.CodeAt(hit.Caller); inFile {
		call.point.ReturnPoint = ReturnPoint{uint32(m.File.Inode), hit.Caller - m.Start + m.Offset}
		call.point.Path = m.Path
	} else if hit.Caller == 0 || !image.Complete {
		return // there is no telling, and no site will be added for it
	}
	if since, known := e.since[call.point.ReturnPoint]; !known || since > hit.Time {
		e.unwatched[id] = call
	}
}

// takeLost returns how many unwatched calls have proved to be over since it was last asked.
func (e *openEnd) takeLost() (lost int) {
	if e == nil {
		return 0
	}
	for id, call := range e.unwatched {
		if call.thread.ended {
			e.lost++
			e.want(call)
			delete(e.unwatched, id)
		}
	}
	lost, e.lost = e.lost, 0
	return lost
}
