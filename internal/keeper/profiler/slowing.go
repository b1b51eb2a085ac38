package profiler

import "probesh/internal/keeper/profiler/record"

// slowing lowers the rate of samples on a machine that is too slow for it, where the samples
// would leave the program no time. What the kernel takes for one cannot be seen from here,
// but it goes with what the keeper takes.
type slowing struct {
	halvings uint8
	// seen counts the latest samples, and costly those among them that took too long.
	seen, costly int
}

// isTooFast takes the time that the keeper spent on a sample. It goes by most of several,
// since the keeper may lose its CPU in any one.
func (s *slowing) isTooFast(effort, period int64) bool {
	const batch, mostShare = 8, 32
	const cheap = 40_000 // so that a high rate that was asked for is kept on an ordinary machine
	if s.seen++; effort > max(cheap, period/mostShare) {
		s.costly++
	}
	if s.seen < batch {
		return false
	}
	isTooFast := s.costly >= batch-1 && s.halvings < record.MostHalvings
	s.seen, s.costly = 0, 0
	return isTooFast
}

func (r *recording) noteEffort(effort int64) {
	if !r.isTooFast(effort, r.period) {
		return
	}
	r.halvings, r.period = r.halvings+1, 2*r.period
	r.events[sampleRing][0].Sample = uint64(r.period) // for the CPUs that come online
	for _, ring := range r.rings[sampleRing].Rings {
		if ring != nil {
			_ = ring.SetPeriod(0, uint64(r.period)) // one that fails is offline
		}
	}
}
