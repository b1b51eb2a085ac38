package session

import (
	"context"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/probe/plan"
)

// ArmOptions are the arguments of arm(), which apply to each subject.
type ArmOptions struct {
	plan.Options
	Name       string
	Filter     string
	Control    bool
	Everywhere bool
	// Late lifts the rule that arming comes before launching.
	Late bool
	// Partial leaves out, with a warning, the subjects that cannot be armed.
	Partial bool
	// Within makes probes in code optional: they only explain the calls of this one.
	Within *Probe
	// CountOnly counts the calls, and records no events.
	CountOnly bool
	// Over, unless it is 0, records only the calls that take so long, and up to Typical others a second.
	Over    int64
	Typical int
	// Quiet leaves out the warnings of what the probes cannot see.
	Quiet bool
}

// Arm arms all of the subjects or, on an error, none of them.
func (s *Session) Arm(ctx context.Context, subjects []Subject, options ArmOptions) ([]*Probe, error) {
	var names []string
	err := s.do(func() (err error) {
		if err := checkArmRule(s.processes, subjects, options.Late); err != nil {
			return err
		}
		if options.Over > 0 && s.keptAs != "" {
			return errOverKept
		}
		names, err = chooseNames(subjects, options.Name, s.byName)
		return err
	})
	if err != nil {
		return nil, err
	}

	// Reading debug information can take seconds, and must not hold up Close.
	left := omissions{allowed: options.Partial}
	var probes []*Probe
	for i, subject := range subjects {
		p, err := prepare(subject, names[i], options, s.Target.Files().Arch())
		if err == nil {
			probes = append(probes, p)
		} else if err := left.note(names[i], err); err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	if len(probes) == 0 {
		return nil, left.fatal()
	}
	err = s.do(func() (err error) {
		if err := s.engine.Connect(ctx); err != nil {
			return err
		}
		probes, err = s.arm(probes, &left)
		return err
	})
	if err != nil {
		return nil, err
	}
	if !options.Quiet {
		warnOfPlans(s.Console, probes, &left)
	}
	return probes, nil
}

// arm returns the probes that were not left out.
func (s *Session) arm(probes []*Probe, left *omissions) ([]*Probe, error) {
	if err := s.suitEngine(probes); err != nil {
		return nil, err
	}
	if probes[0].within != nil {
		s.watchOptional()
	}
	for _, p := range probes {
		s.addGauge(p.Probe)
	}
	refusals, err := s.engine.Arm(s.life, forEngine(probes), left.allowed)
	if err != nil {
		return nil, err
	}
	probes, err = withoutRefused(probes, refusals, left)
	if err != nil {
		return nil, err
	}
	if len(probes) == 0 {
		return nil, left.fatal()
	}
	s.adopt(probes)
	s.watchReturns()
	s.watchBudget()
	if probes[0].Everywhere() {
		setStates(probes, tracing)
		return probes, nil
	}
	late, err := s.engine.PollTraced(s.life)
	if late {
		setStates(probes, tracing)
		s.warnOfMisplaced(probes)
	}
	return probes, err
}

// suitEngine plans calls through pointers again if the engine cannot add two registers.
func (s *Session) suitEngine(probes []*Probe) error {
	choice, err := s.engine.Choose(s.life)
	if err != nil || choice.CanAdd() {
		return err
	}
	for _, p := range probes {
		if !p.Info.Indirect {
			continue
		}
		p.options.CannotAdd = true
		if p.Plan, err = plan.Build(p.Symbol, p.options); err != nil {
			return err
		}
	}
	return nil
}

// withoutRefused notes each refusal as an omission, and returns the other probes.
func withoutRefused(probes []*Probe, refusals []engine.Refusal, left *omissions) ([]*Probe, error) {
	refused := map[*engine.Probe]bool{}
	for _, refusal := range refusals {
		if err := left.note(refusal.Probe.Info.Name, refusal.Cause); err != nil {
			return nil, err
		}
		refused[refusal.Probe] = true
	}
	return slices.DeleteFunc(probes, func(p *Probe) bool { return refused[p.Probe] }), nil
}

// adopt makes probes that the engine has the session's.
func (s *Session) adopt(probes []*Probe) {
	s.probes, s.hasArmed = append(s.probes, probes...), true
	for _, p := range probes {
		s.byName[p.Info.Name], s.byKey[p.Key] = p, p
	}
}
