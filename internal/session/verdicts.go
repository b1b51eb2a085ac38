package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"probesh/internal/base/note"
	"probesh/internal/engine/census"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/session/verdict"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// silence is a probe that has no events in a window, as it stood when that closed.
type silence struct {
	probe  *Probe
	state  probeState
	counts runCounts
}

// noteSilences brings the counts up to a closed window, and returns its silent probes.
func (s *Session) noteSilences(h *collect.ClosedWindow) map[trace.ProbeID]silence {
	silent := map[trace.ProbeID]silence{}
	for id, key := range h.Keys {
		p := s.byKey[key]
		if h.Fired[key] {
			p.counts = runCounts{mark: p.counts.mark, fired: true}
		} else {
			p.counts.missed = p.counts.missed || h.Overrun > 0 || h.Dropped > 0
			silent[id] = silence{p, p.state, p.counts}
		}
		if !p.state.isArmed() {
			delete(s.byKey, key)
		}
	}
	return silent
}

// judgeLater returns the function that gives the verdict on one of a window's silent
// probes. What costs time is left until that is called.
func (s *Session) judgeLater(silent map[trace.ProbeID]silence, seen census.Snapshot) verdictFunc {
	// Looking for inlined copies means reading debug information.
	const worthLooking = 25
	judge, trapDoubt := s.newJudge(seen), s.trapDoubt
	recheck := sync.OnceFunc(func() { _ = s.engine.Recheck(s.life) }) // or the verdict rests on what is known
	prove := func() error { return nil }
	if isAllSilent(s.probes, silent) {
		prove = sync.OnceValue(func() error { return s.engine.Prove(s.life) })
	}
	return func(id trace.ProbeID) trace.Verdict {
		switch silent[id].state {
		case orphaned:
			return unknown("the keeper died, and the kernel's counts were lost with it; run it again")
		case disarmedIdle:
			return unknown("it was disarmed before anything more was launched or attached")
		}
		defer s.lock.hold()()
		if err := prove(); err != nil && silent[id].probe.Plan != nil {
			return unknown(err.Error())
		}
		recheck()
		evidence := silent[id].probe.evidence(silent[id].counts)
		evidence.Doubt = cmp.Or(evidence.Doubt, trapDoubt)
		if len(silent) > worthLooking {
			evidence.Inlined = nil
		}
		return judge.Explain(evidence)
	}
}

// isAllSilent says whether no probe in a program's code has fired in this run, which
// leaves it open whether the engine works at all.
func isAllSilent(armed []*Probe, silent map[trace.ProbeID]silence) bool {
	return len(silent) > 0 && !slices.ContainsFunc(armed, func(p *Probe) bool { return p.Plan != nil && p.counts.fired })
}

type verdictFunc = func(trace.ProbeID) trace.Verdict

func unknown(reason string) trace.Verdict { return trace.Verdict{Code: trace.Unknown, Reason: reason} }

func (p *Probe) evidence(t runCounts) *verdict.Evidence {
	e := &verdict.Evidence{
		File: p.File, Offsets: p.Offsets(), ArmedAt: p.ArmedAt, DisarmedAt: p.DisarmedAt,
		Everywhere: p.Everywhere(), Filter: p.Filter.Text, Hits: t.hits, Missed: t.missed,
	}
	if !t.fired {
		e.Reached = t.reached
	}
	if p.Plan != nil {
		e.Doubt = p.Plan.Doubt
	}
	if p.Symbol != nil {
		e.Inlined = p.Symbol.HasInlinedCopies
	}
	return e
}

func (s *Session) newJudge(seen census.Snapshot) *verdict.Judge {
	self, _ := s.Target.Self(s.life) // at worst, a verdict names probesh among the strangers
	fired := map[*recorder.File]bool{}
	for _, p := range s.probes {
		fired[p.File] = fired[p.File] || p.counts.fired && !p.Everywhere()
	}
	return &verdict.Judge{
		Census: seen, Machine: s.engine.NewInspector(s.life), WhyNoCensus: s.engine.WhyNoCensus(),
		Own: []int32{self.PID, s.engine.Greeting().PID}, Fired: fired,
	}
}

// warnOfMisplaced looks for probes in the traced processes that ran before they were
// armed or traced, and warns of those that are not there.
func (s *Session) warnOfMisplaced(probes []*Probe) {
	judge := s.newJudge(s.engine.Living())
	var warnings []string
	for _, p := range probes {
		if !p.hasBreakpoints() {
			continue
		}
		if v, wrong := judge.Warning(p.evidence(runCounts{})); wrong {
			warnings = append(warnings, fmt.Sprintf("%s is not in place: %s", p.Info.Name, spell(v)))
		}
	}
	s.Console.WarnOfEach("not_in_place", warnings)
}

func spell(v trace.Verdict) string { return fmt.Sprintf("%s: %s", v.Code, console.Escape(v.Reason)) }

// warnOfUnseen speaks, once for a file, where probes fired but cannot have seen every call, and
// where the file has been replaced.
func (s *Session) warnOfUnseen(h *collect.ClosedWindow) {
	_ = s.engine.Recheck(s.life) // without a keeper, what is known will do
	judge := s.newJudge(h.Census)
	fired := map[*recorder.File]*Probe{}
	var files []*recorder.File
	for _, p := range s.probes {
		if _, seen := fired[p.File]; !seen && p.File != nil {
			files, fired[p.File] = append(files, p.File), nil
		}
		if h.Fired[p.Key] || p.File != nil && p.File.Change != wire.Unchanged && s.engine.Calls(p.Key) > 0 {
			fired[p.File] = p
		}
	}
	for _, file := range files {
		if p := fired[file]; p != nil && s.warnedOf[file] != note.Unseen {
			s.warnOfFile(file, note.Unseen, judge.Unseen(p.evidence(runCounts{})))
		}
		if s.warnedOf[file] == "" {
			s.warnOfFile(file, note.Replaced, verdict.Replaced(file))
		}
	}
}

func (s *Session) warnOfFile(file *recorder.File, code note.Code, warning string) {
	if warning != "" {
		s.warnedOf[file] = code
		s.Console.Warn(code, "%s", console.Escape(warning))
	}
}

// checkLeaders fails where the BPF engine has spared other processes its breakpoints, and
// the kernel has therefore left them out of a traced one too.
func (s *Session) checkLeaders(h *collect.ClosedWindow) error {
	if !s.limits.Alone || !s.engine.InUse().CanSpareOthers() {
		return nil
	}
	judge := s.newJudge(h.Census)
	for _, p := range s.probes {
		if !p.hasBreakpoints() || p.Everywhere() {
			continue
		}
		if process := judge.MappedWithoutLeader(p.evidence(runCounts{})); process != "" {
			s.Console.Warn(note.Void, "%s got no breakpoints in %s, which it mapped after its first thread had exited "+
				"or another had called exec", console.Escape(process), console.Escape(p.File.Path))
			return errors.New("calls are missing, so there is no result; " +
				"trace this program without --no-children or children=False, or with --engine ftrace")
		}
	}
	return nil
}
