package session

import (
	"cmp"
	"errors"

	"probesh/internal/engine"
	"probesh/internal/session/overhead"
	"probesh/internal/trace"
)

// addGauge gives a probe in code what measures its costs, once somebody asks for them.
func (s *Session) addGauge(p *engine.Probe) {
	if p.Plan == nil {
		return
	}
	p.Info.Gauge = trace.NewGauge(func() (costs trace.Costs) {
		err := s.do(func() error {
			table, err := s.costTable()
			if table != nil {
				costs = table.Of(p.Plan)
			}
			return err
		})
		if err != nil && !errors.Is(err, errClosed) {
			s.Console.Warn("overhead_unknown", "the probes' own overhead is not known, since measuring it failed: %v", err)
		}
		return costs
	})
}

// costTable measures when it is first asked, and once more after a busy run: prices change with
// the machine's load, and such a run can afford to ask for the present ones. After a failure it
// returns neither a table nor an error.
func (s *Session) costTable() (*overhead.Table, error) {
	const busy = 20_000
	afresh := s.traps >= busy && !s.costsFresh && (s.costs != nil || !s.costsTried)
	if s.costsTried && !afresh || s.engine.SessionID() == "" {
		return s.costs, nil
	}
	s.costsTried, s.costsFresh = true, afresh
	bench := overhead.Bench{Target: s.Target, Engine: s.engine, Library: s.Library, BufferKB: s.limits.BufferKB}
	table, err := bench.Table(s.life, afresh)
	s.costs = cmp.Or(table, s.costs)
	if errors.Is(err, overhead.ErrSmallBuffer) {
		return nil, nil
	}
	return s.costs, err
}
