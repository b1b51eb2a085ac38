package causes

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"probesh/internal/trace"
)

// idlePlace is a place where a thread may wait for its next piece of work.
type idlePlace struct {
	spot uint64
	// stack is the one most often taken there, or nil.
	stack *trace.Stack
	seen  map[*trace.Stack]int
	// score grows with how often and how long the thread waits there. One long wait counts for little.
	score int64
	// site is what the stack means, and alike whether each other site that was asked about is as good.
	site  *site
	alike map[*site]bool
}

// idlePlaceOf finds where a thread idles: the outermost of the places at which it waits again and again.
func idlePlaceOf(line *trace.Timeline, known *sites) (idle *idlePlace, found bool) {
	const (
		longestCounted = int64(2 * time.Millisecond)
		rivalShare     = 4 // a place with a quarter of the best score is a candidate too
	)
	bySpot := map[uint64]*idlePlace{}
	for _, s := range line.Stretches {
		if s.State != trace.Blocked || s.At == nil || s.At.Spot == 0 {
			continue
		}
		place := bySpot[s.At.Spot]
		if place == nil {
			place = &idlePlace{spot: s.At.Spot, seen: map[*trace.Stack]int{}, alike: map[*site]bool{}}
			bySpot[place.spot] = place
		}
		place.score += min(s.Length(), longestCounted)
		if s.At.Stack == nil {
			continue
		}
		at := line.PlaceOf(&s)
		if place.seen[at.Stack]++; place.seen[at.Stack] > place.seen[place.stack] {
			place.stack, place.site = at.Stack, known.siteOf(at)
		}
	}
	maps.DeleteFunc(bySpot, func(_ uint64, p *idlePlace) bool { return p.site != nil && isNeverIdle(p.site) })
	places := slices.SortedFunc(maps.Values(bySpot), func(a, b *idlePlace) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.spot, b.spot))
	})
	if len(places) == 0 {
		return nil, false
	}
	idle = places[0]
	for _, rival := range places[1:] {
		if rival.score*rivalShare >= places[0].score && rival.isOutside(idle) {
			idle = rival
		}
	}
	return idle, true
}

// locks matches where the C library, Rust, parking_lot, WebKit and Abseil wait for a lock.
var locks = regexp.MustCompile(`lll_lock_wait|pthread_(mutex|rwlock)_|lock_contended|lock_slow|[lL]ockSlow`)

// isNeverIdle reports whether a wait is in the middle of some work: for a disk, for memory or for a lock.
func isNeverIdle(at *site) bool {
	const inLibrary = 8 // how many of the innermost functions may be the lock's own
	isLock := func(l trace.Line) bool { return locks.MatchString(l.Function) }
	return at.blocked == Disk || at.blocked == PageFault ||
		slices.ContainsFunc(at.lines[:min(inLibrary, len(at.lines))], isLock)
}

// isOutside reports whether fewer of the program's own functions lead to this place than to another.
func (p *idlePlace) isOutside(other *idlePlace) bool {
	if p.stack == nil || other.stack == nil || p.stack.Truncated || other.stack.Truncated {
		return false
	}
	depth := func(s *trace.Stack) int { return len(slices.DeleteFunc(s.Lines(), trace.Line.IsSystem)) }
	return depth(p.stack) < depth(other.stack)
}

// holds reports whether a stretch is a wait at the place. Another caller may reach the same spot.
func (p *idlePlace) holds(line *trace.Timeline, s *trace.Stretch, known *sites) bool {
	if s.State != trace.Blocked || s.At == nil {
		return false
	}
	if s.At.Spot != p.spot {
		return p.site != nil && p.isAlike(known.siteOf(line.PlaceOf(s)))
	}
	if s.At.Stack == nil || s.At.Stack == p.stack {
		return true
	}
	n := min(len(p.stack.Frames), len(s.At.Stack.Frames))
	return slices.EqualFunc(p.stack.Frames[:n], s.At.Stack.Frames[:n],
		func(a, b *trace.StackEntry) bool { return a.Address == b.Address })
}

// isAlike reports whether a wait at another site is idling too.
func (p *idlePlace) isAlike(other *site) bool {
	alike, isKnown := p.alike[other]
	if !isKnown {
		alike = p.isShell() && isForChild(other) || !other.truncated && !isNeverIdle(other) && p.isSameWait(other)
		p.alike[other] = alike
	}
	return alike
}

// isShell reports whether the thread's life is to start other programs and wait for them.
func (p *idlePlace) isShell() bool { return p.site.blocked == Pipe || isForChild(p.site) }

func isForChild(at *site) bool {
	return slices.Contains([]string{"wait4", "waitid", "rt_sigsuspend"}, SyscallIn(at.kernel.names))
}

// isSameWait reports whether a site is the same kind of wait in the same loop, as with a time
// limit and without. The ways there may differ only within a library that has no lines.
func (p *idlePlace) isSameWait(other *site) bool {
	own := func(at *site) []trace.Line { return slices.DeleteFunc(slices.Clone(at.lines), trace.Line.IsSystem) }
	a, b := own(p.site), own(other)
	if other.blocked != p.site.blocked || len(b) == 0 || max(len(a)-len(b), len(b)-len(a)) > 1 {
		return false
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1].Function == b[len(b)-1].Function {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	isOutsideLibrary := func(l trace.Line) bool { return l.Source != "" || !strings.Contains(path.Base(l.File), ".so") }
	return !slices.ContainsFunc(slices.Concat(a, b), isOutsideLibrary)
}
