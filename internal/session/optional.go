package session

import (
	"errors"
	"slices"
	"time"

	"probesh/internal/engine/collect"
	"probesh/internal/trace"
)

// A probe that is armed within another only helps to explain that one's calls. Such optional
// probes may add half of the budget to the traced threads' CPU time, and to the time of those
// calls. The other half is for the profiler. The hottest are disarmed until the rest fit.

const (
	// allowance is what optional probes may take beyond their share, so that a short run stays exact.
	allowance = 20 * time.Millisecond
	// patience is how long they are kept in spite of that, so that they see one whole call.
	patience = 200 * time.Millisecond
)

// purse is the account of the optional probes.
type purse struct {
	// credit is the time that they may still take.
	credit time.Duration
	// cpu and inCalls are the traced threads' CPU time, and the time in the explained calls, at the last look.
	cpu, inCalls int64
	// spent has what each probe had taken by then, and recent what of that was since the purse was last full.
	spent, recent map[*Probe]int64
	// emptySince is when the credit ran out, if it has.
	emptySince time.Time
}

func (p *Probe) isOptional() bool { return p.within != nil && p.state.isArmed() }

func checkWithin(within *Probe) error {
	if within != nil && !within.Info.Returns {
		return errors.New("within=: " + within.Info.Name + " has no spans to explain; arm it with ret=True")
	}
	return nil
}

// watchOptional starts to keep the optional probes within the budget, unless that is being done.
func (s *Session) watchOptional() {
	if _, isLimited := s.limits.BudgetShare(); !isLimited || s.purse != nil {
		return
	}
	s.purse = &purse{credit: allowance, spent: map[*Probe]int64{}, recent: map[*Probe]int64{}}
	_, _ = s.costTable() // now, while the probes hold nobody up
	go func() {
		for pause := s.checkOptional(); pause > 0; pause = s.checkOptional() {
			time.Sleep(pause)
		}
	}()
}

// checkOptional returns how soon to look again, or 0 if there is no more need. It leaves any error
// to the next operation, which can report it.
func (s *Session) checkOptional() time.Duration {
	const alert, calm, settled = 5 * time.Millisecond, 15 * time.Millisecond, 100 * time.Millisecond
	defer s.lock.hold()()
	asked := time.Now()
	share, isLimited := s.limits.BudgetShare()
	isWanted := isLimited && s.keptAs == "" && slices.ContainsFunc(s.probes, (*Probe).isOptional)
	if !isWanted || s.life.Err() != nil || s.engine.FlushAndMeasure(s.life) != nil {
		s.purse = nil
		return 0
	}
	var least time.Duration
	if s.Target.IsRemote() {
		least = 4 * time.Since(asked)
	}
	before := s.purse.inCalls
	sawWholeCall := s.settle(share / 2)
	if s.purse.credit >= 0 {
		s.purse.emptySince = time.Time{}
		if sawWholeCall && s.purse.inCalls > before && s.purse.credit == allowance { // calls are being made, and fit
			return max(least, settled)
		}
		return max(least, calm)
	}
	if s.purse.emptySince.IsZero() {
		s.purse.emptySince = time.Now()
	}
	if sawWholeCall || time.Since(s.purse.emptySince) > patience {
		_ = s.drop(s.purse.hottest())
		s.purse.credit, s.purse.emptySince = allowance/4, time.Time{}
		clear(s.purse.recent)
	}
	return max(least, alert)
}

// settle brings the credit up to date, and says whether one of the explained calls has returned yet.
func (s *Session) settle(share float64) (sawWholeCall bool) {
	purse, explained := s.purse, map[*Probe]collect.Spending{}
	var byOptional, byOthers, inCalls int64
	cpu := s.engine.CPUTime().Traced
	for _, p := range s.probes {
		spent := s.priceOrGuess(s.engine.Spending(p.Key).Load)
		added := max(0, spent-purse.spent[p])
		purse.spent[p] = spent
		if !p.isOptional() {
			byOthers += added
			continue
		}
		byOptional, purse.recent[p] = byOptional+added, purse.recent[p]+added
		explained[p.within] = s.engine.Spending(p.within.Key)
		if p.Everywhere() {
			cpu = s.engine.CPUTime().Machine
		}
	}
	for _, spending := range explained {
		inCalls, sawWholeCall = inCalls+spending.InCalls, sawWholeCall || spending.Returned
	}
	own := inCalls - purse.inCalls - byOptional
	if cpu > 0 {
		own = min(own, cpu-purse.cpu-byOptional-byOthers)
	}
	purse.cpu, purse.inCalls = cpu, inCalls
	purse.credit += time.Duration(share*float64(max(0, own))) - time.Duration(byOptional)
	if purse.credit >= allowance {
		purse.credit = allowance
		clear(purse.recent)
	}
	return sawWholeCall
}

// priceOrGuess takes every trap for a stepped one on a virtual machine, if prices could not be measured.
func (s *Session) priceOrGuess(load trace.Load) int64 {
	const dearTrap = 6 * time.Microsecond
	if s.costs == nil {
		return int64(load.Traps * float64(dearTrap))
	}
	return s.costs.Price(load)
}

// hottest returns the probe that has taken most of late, and those that took a twentieth as much or more.
func (p *purse) hottest() (probes []*Probe) {
	const fraction = 20
	var most int64
	for probe, spent := range p.recent {
		if probe.isOptional() {
			most = max(most, spent)
		}
	}
	for probe, spent := range p.recent {
		if probe.isOptional() && spent > 0 && spent*fraction >= most {
			probes = append(probes, probe)
		}
	}
	return probes
}

// drop disarms probes, and has the trace say when.
func (s *Session) drop(probes []*Probe) error {
	from := s.engine.Now()
	err := errors.Join(s.withdraw(probes), s.engine.Commit(s.life))
	for _, p := range probes {
		s.engine.MarkDropped(p.Key, trace.Interval{From: from, To: s.engine.Now()})
		s.Console.Verbosef("disarmed %s, to keep within the budget", p.Info.Name)
		p.state = disarmed
	}
	s.forgetDisarmed()
	return err
}
