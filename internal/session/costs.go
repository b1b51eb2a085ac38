package session

import (
	"errors"

	"probesh/internal/engine/calls"
	"probesh/internal/session/overhead"
	"probesh/internal/trace"
)

// gauge returns what measures a probe's costs, once somebody asks for them.
func (s *Session) gauge(p *Probe) *trace.Gauge {
	return trace.NewGauge(func() (costs trace.Costs) {
		err := s.do(func() error {
			table, err := s.costTable()
			if table == nil {
				return err
			}
			if p.Symbol != nil {
				costs = table.Of(p.Plan, p.Symbol.Binary)
			} else if file, err := s.Library.Open(p.Info.File, ""); err == nil && file.File.BuildID == p.Info.BuildID {
				costs = table.Of(p.Plan, file)
			}
			return nil
		})
		if err != nil && !errors.Is(err, errClosed) {
			s.Console.Warnf("the probes' own overhead is not known, since measuring it failed: %v", err)
		}
		return costs
	})
}

// costTable tries once. After that has failed, it returns neither a table nor an error.
func (s *Session) costTable() (*overhead.Table, error) {
	if s.costsTried || s.recorder.Session() == nil {
		return s.costs, nil
	}
	s.costsTried = true
	bench := overhead.Bench{Recorder: s.recorder, Engine: s.engine, Library: s.Library, BufferKB: s.limits.BufferKB}
	bench.NewKey = func() calls.Key {
		s.lastKey++
		return s.lastKey
	}
	table, err := bench.Table(s.life)
	s.costs = table
	if errors.Is(err, overhead.ErrSmallBuffer) {
		return nil, nil
	}
	return table, errors.Join(err, s.unpinUnused())
}
