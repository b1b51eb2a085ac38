package session

import (
	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/session/overhead"
	"probesh/internal/trace"
)

// noteUsage completes a window's Usage, which has the hits that were recorded. It adds the
// CPU time, and the hits that only the kernel has counted.
func (s *Session) noteUsage(h *collect.ClosedWindow) {
	usage, before := &h.Window.Usage, s.cpuTime
	s.cpuTime = s.engine.CPUTime()
	usage.CPU, usage.Pricer = max(0, s.cpuTime.Traced-before.Traced), s.pricer
	isWhole := h.Overrun == 0
	for _, key := range h.Keys {
		p := s.byKey[key]
		if p.Plan == nil {
			continue
		}
		if p.Everywhere() {
			usage.CPU = s.cpuTime.Machine - before.Machine
		}
		unrecorded, strangers := p.takeUncharged(uint64(h.Charged[key]), isWhole)
		if unrecorded+strangers > 0 {
			call := overhead.LoadOfCall(p.Plan)
			usage.Traced.Add(call, float64(unrecorded))
			call.Stacks = 0 // which is copied only for a traced thread
			usage.Others.Add(call, float64(strangers))
		}
	}
	if s.keptAs != "" && before.Machine == 0 { // the window began before this keeper did
		usage.CPU = 0
	}
	s.traps += usage.Traced.Traps
}

// hitAccount sorts the kernel's count of a probe's hits, which is read a moment before a window closes.
type hitAccount struct {
	// latest is the count as last read. base is what it was when the run began.
	latest, base engine.Count
	// recorded, unrecorded and strangers have been charged to windows since then.
	recorded, unrecorded, strangers uint64
}

// takeUncharged is given a window's recorded hits, and returns the traced threads' other hits, and
// those of other processes. isWhole says that no record was lost.
func (p *Probe) takeUncharged(recorded uint64, isWhole bool) (unrecorded, strangers uint64) {
	a := &p.account
	a.recorded += recorded
	hits := a.latest.Hits - a.base.Hits
	rest := hits - min(hits, a.recorded+a.unrecorded+a.strangers)
	switch {
	case a.latest.Strangers != nil:
		all := *a.latest.Strangers
		if a.base.Strangers != nil {
			all -= min(all, *a.base.Strangers)
		}
		strangers = min(rest, all-min(all, a.strangers))
	case isWhole && p.Filter.Root == nil && !p.Everywhere():
		strangers = rest
	}
	a.unrecorded, a.strangers = a.unrecorded+rest-strangers, a.strangers+strangers
	return rest - strangers, strangers
}

// openAccounts leaves out the hits from before a process was traced, such as its own.
func (s *Session) openAccounts() {
	for _, p := range s.probes {
		p.account = hitAccount{latest: p.account.latest, base: p.account.latest}
	}
}

// price implements trace.Pricer.
func (s *Session) price(load trace.Load) (ns int64) {
	_ = s.do(func() error { // a cost that cannot be measured is not known
		table, err := s.costTable()
		if table != nil {
			ns = table.Price(load)
		}
		return err
	})
	return ns
}
