package profiler

import (
	"math/bits"
	"slices"
	"time"
)

// thinning keeps the copying of stacks on a CPU cheap. While threads switch seldom, each switch
// has its stack copied. Beyond a rate, only every so many have, and waiting.go makes up for that.
type thinning struct {
	// These are by event. taken counts the round's records, and debt those beyond the rate.
	taken, debt [2]float64
	// skipped is how many are left out for each that is taken.
	skipped [2]uint64
	// isFlooded says that the ring has overflowed in this round.
	isFlooded bool
}

// thin sets how many stacks each CPU is to copy, by how many it did in the round that has just ended.
func (r *recording) thin(elapsed int64) {
	const leastRate, burst, samplesEach = 250, 200, 3
	least := float64(int(leastRate)>>r.halvings) * time.Duration(elapsed).Seconds()
	allowed := max(least, float64(elapsed)/float64(samplesEach*r.period))
	for number, ring := range r.rings[pauseRing].Rings {
		t := &r.cpus[number].thinning
		for event := range r.events[pauseRing] {
			t.debt[event] = min(max(0, t.debt[event]+t.taken[event]-allowed), 2*burst)
			skipped := t.next(event, allowed, t.debt[event] > burst)
			if ring != nil && skipped != t.skipped[event] && ring.SetPeriod(event, skipped+1) == nil {
				t.skipped[event] = skipped
			}
		}
		t.taken, t.isFlooded = [2]float64{}, false
	}
}

// next returns how many of an event to leave out from now on.
func (t *thinning) next(event int, allowed float64, isInDebt bool) uint64 {
	const floodFactor = 8
	period, excess := float64(t.skipped[event]+1), t.taken[event]/max(allowed, 1)
	switch {
	case t.isFlooded && excess > 1:
		return skipping(period * max(excess, floodFactor))
	case isInDebt && excess > 1:
		return skipping(period * max(excess, 2))
	case t.taken[event]+1 < allowed/3:
		return skipping(period * (t.taken[event] + 1) / allowed)
	}
	return t.skipped[event]
}

// skipping returns how many to leave out, so as to take about one in so many. Each step is twice
// the last. The period is odd, or two threads that take turns might be seen as one.
func skipping(oneIn float64) uint64 {
	const most = 1 << 12
	return 1<<bits.Len(uint(min(max(oneIn, 1), most))) - 2
}

func (r *recording) isThinning() bool {
	return slices.ContainsFunc(r.cpus, func(c cpu) bool { return c.skipped[switchEvent] > 0 })
}
