package session

import (
	"fmt"
	"os"
	"sync"

	"probesh/internal/engine/census"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/session/verdict"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// evidence is gathered over a run: from a launch, an attach or a fresh read to
// the next. A script that reads in slices thus gets verdicts on the whole run.
type evidence struct {
	// readUntil is the end of the last read, or 0 if this run has had none.
	readUntil int64
	// placements has what each process's memory showed when it was last seen.
	placements map[placeKey]wire.Placement
	surveyed   *wire.Session
}

type placeKey struct {
	pid  int32
	file wire.FileID
}

// newRun drops the evidence that has been reported.
func (s *Session) newRun() error {
	if s.readUntil == 0 || s.kernel == nil {
		return nil
	}
	s.collector.WithCensus(func(c *census.Census) { c.Forget(s.readUntil) })
	s.readUntil = 0
	for _, p := range s.probes {
		p.tally = tally{mark: p.tally.mark}
	}
	return s.send(wire.Request{Count: &wire.Count{Reset: true}})
}

// weigh sets the evidence on a window's silent probes aside, and returns the
// function that judges one. What costs time is left until then.
func (s *Session) weigh(h *collect.Harvest) func(trace.ProbeID) trace.Verdict {
	type silence struct {
		probe *Probe
		tally tally
		idle  bool
	}
	silent := map[trace.ProbeID]silence{}
	for id, key := range h.Keys {
		p := s.byKey[key]
		if h.Fired[key] {
			p.tally = tally{mark: p.tally.mark, fired: true}
		} else {
			p.tally.missed = p.tally.missed || h.Overrun > 0 || h.Dropped > 0
			silent[id] = silence{p, p.tally, p.forgotten && !p.exposed}
		}
		if p.forgotten {
			delete(s.byKey, key)
		}
	}
	s.readUntil = h.Window.End
	expose(s.probes, false)
	// Looking for inlined copies means reading debug information.
	const worthLooking = 25
	judge, recheck := s.newJudge(h.Census), sync.OnceValue(s.recheckFiles)
	return func(id trace.ProbeID) trace.Verdict {
		switch {
		case silent[id].tally.unattended:
			return trace.Verdict{Code: trace.Unknown, Reason: "the keeper died, and the kernel's counts were lost with it; run it again"}
		case silent[id].idle:
			return trace.Verdict{Code: trace.Unknown, Reason: "it was disarmed before anything more was launched or attached"}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.kernel != nil {
			_ = recheck() // without a keeper, the verdict rests on what is known
		}
		evidence := silent[id].probe.evidence(silent[id].tally)
		if len(silent) > worthLooking {
			evidence.Inlined = nil
		}
		return judge.Explain(evidence)
	}
}

func (p *Probe) evidence(t tally) *verdict.Probe {
	e := &verdict.Probe{
		Offsets: p.Offsets(), ArmedAt: p.armedAt, DisarmedAt: p.disarmedAt,
		Everywhere: p.Everywhere(), Filter: p.Spec.Filter.Text, Hits: t.hits, Missed: t.missed,
	}
	if !t.fired {
		e.Reached = t.reached
	}
	if p.file != nil {
		e.File = &p.file.File
	}
	if p.Symbol != nil {
		e.Inlined = p.Symbol.HasInlinedCopies
	}
	return e
}

func (s *Session) newJudge(snapshot census.Snapshot) *verdict.Judge {
	judge := &verdict.Judge{Census: snapshot, Machine: &machine{session: s}, Own: []int32{int32(os.Getpid())}}
	if s.kernel != nil {
		judge.Blindness, judge.Own = s.kernel.NoSideband, append(judge.Own, s.kernel.KeeperPID)
	}
	return judge
}

// checkLiving looks for probes in the traced processes that ran before they were
// armed or traced, and warns of those that are not there.
func (s *Session) checkLiving(probes []*Probe) {
	var snapshot census.Snapshot
	s.collector.WithCensus(func(c *census.Census) { snapshot = c.Living() })
	judge := s.newJudge(snapshot)
	var warnings []string
	for _, p := range probes {
		if p.file == nil || p.batch == nil {
			continue
		}
		if v, wrong := judge.Warning(p.evidence(tally{})); wrong {
			warnings = append(warnings, fmt.Sprintf("%s is not in place: %s: %s", p.Info.Name, v.Code, console.Escape(v.Reason)))
		}
	}
	s.warnBriefly(warnings)
}

// machine is a verdict.Machine that asks the keeper each question once. The
// session is locked while it is in use.
type machine struct {
	session   *Session
	inspected map[int32]bool
	survey    []procfs.Description
}

func (m *machine) Placement(pid int32, file wire.FileID) (wire.Placement, bool) {
	s := m.session
	if !m.inspected[pid] && s.kernel != nil {
		if m.inspected == nil {
			m.inspected = map[int32]bool{}
		}
		m.inspected[pid] = true
		s.collector.WithCensus(func(c *census.Census) { c.Distinguish(pid) })
		reply, _ := s.keeper.Call(wire.Request{Inspect: []int32{pid}})
		for _, placement := range reply.Placements {
			s.placements[placeKey{pid, placement.File}] = placement
		}
	}
	placement, ok := s.placements[placeKey{pid, file}]
	return placement, ok
}

func (m *machine) Survey() []procfs.Description {
	if m.survey == nil && m.session.kernel != nil {
		reply, _ := m.session.keeper.Call(wire.Request{Survey: &wire.Survey{}})
		m.survey = reply.Processes
	}
	return m.survey
}
