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
const ownShare = 0.7

// Allows takes the usage so far, and says whether to follow goroutines from now on. budget is a
// share of the program's CPU time. A program that uses less than one CPU counts as using one.
func (a *Allowance) Allows(now Usage, budget float64) bool {
	if a.last.Time != 0 {
		spent := now.Spent - a.last.Spent
		own := max(now.Ran-a.last.Ran-spent, now.Time-a.last.Time-spent)
		a.debt = max(0, a.debt+float64(spent)-ownShare*budget*float64(own))
	}
	a.last = now
	// A turn may borrow what a second earns, and the next begins when that is paid back.
	mostDebt := ownShare * budget * float64(time.Second)
	a.isPaused = a.debt > mostDebt || a.isPaused && a.debt > 0
	return !a.isPaused
}
