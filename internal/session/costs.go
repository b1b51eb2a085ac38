package session

import (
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

// costTable tries once. After that has failed, it returns neither a table nor an error.
func (s *Session) costTable() (*overhead.Table, error) {
	if s.costsTried || s.engine.SessionID() == "" {
		return s.costs, nil
	}
	s.costsTried = true
	bench := overhead.Bench{Target: s.Target, Engine: s.engine, Library: s.Library, BufferKB: s.limits.BufferKB}
	// Prices change with the machine's load, and a long run can afford to ask for the present ones.
	const longRun = 200_000
	table, err := bench.Table(s.life, s.traps >= longRun)
	s.costs = table
	if errors.Is(err, overhead.ErrSmallBuffer) {
		return nil, nil
	}
	return table, err
}
