package goroutines

import "time"

// Usage is what has been used up to a time.
type Usage struct {
	Time int64
	// Ran is the CPU time of the traced threads, and Spent the part of it that the probes took.
	Ran, Spent int64
}

// Allowance says when the schedulers' probes may be armed. Each of their hits is a trap, which
// nothing can make cheaper, so a program that parks very often is followed only by turns.
type Allowance struct {
	last Usage
	// debt is how much more has been spent than earned, or 0.
	debt     float64
	isPaused bool
}

// ownShare is how much of the budget is for these probes. The profiler needs the rest.
const ownShare = 0.5

// Allows takes the usage so far, and says whether to follow goroutines from now on. budget is a
// share of the program's CPU time.
//
// A quiet program would have next to no budget, though its probes cost little. So it counts as
// using a whole CPU while it is followed. In a pause it counts as using at least an eighth of one,
// so that the pause ends.
func (a *Allowance) Allows(now Usage, budget float64) bool {
	if a.last.Time != 0 {
		spent := now.Spent - a.last.Spent
		least := now.Time - a.last.Time
		if a.isPaused {
			least /= 8
		}
		own := max(now.Ran-a.last.Ran, least) - spent
		a.debt = max(0, a.debt+float64(spent)-ownShare*budget*float64(own))
	}
	a.last = now
	// A turn may borrow what a second earns, and the next begins when that is paid back.
	mostDebt := ownShare * budget * float64(time.Second)
	a.isPaused = a.debt > mostDebt || a.isPaused && a.debt > 0
	return !a.isPaused
}
