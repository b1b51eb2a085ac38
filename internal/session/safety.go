package session

import (
	"fmt"
	"maps"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/session/company"
)

// A plan is made from the probed file and what it links to. Whether its kernel
// return probes are safe also depends on the kernel, and on the programs that map
// the file. As those become known, a plan that fears them is made again.

// companyOf gives the company that a probe's file has, or is about to have.
type companyOf func(p *Probe) company.Company

// perFile asks about each file once.
func perFile(find companyOf) companyOf {
	known := map[*symbols.Binary]company.Company{}
	return func(p *Probe) company.Company {
		if _, ok := known[p.Symbol.Binary]; !ok {
			known[p.Symbol.Binary] = find(p)
		}
		return known[p.Symbol.Binary]
	}
}

// runningCompany is that of the processes that live now. survey lists them.
func runningCompany(survey func() []procfs.Description) companyOf {
	return perFile(func(p *Probe) company.Company {
		if p.Everywhere() && !code.IsProgram(p.Symbol.Binary.File) {
			return company.Anyone(p.Symbol.Binary)
		}
		return company.Running(p.Symbol.Binary, p.File.Mapped, survey())
	})
}

// saferPlan returns the plan that suits the probe's company, or nil if the one that
// it has does.
func (p *Probe) saferPlan(companyOf companyOf) (*probe.Plan, error) {
	if p.Plan == nil || p.Plan.Fears == 0 || p.Symbol == nil {
		return nil, nil
	}
	var safer *probe.Plan
	evidence := map[code.Dangers]string{}
	maps.Copy(evidence, p.options.Safety.Evidence)
	fears := p.Plan.Fears
	for danger := range p.Plan.Fears.Each() {
		if fears&danger == 0 {
			continue // the sites that feared it are gone already
		}
		evidence[danger] = companyOf(p).Evidence(danger)
		if evidence[danger] == "" {
			continue
		}
		p.options.Safety.Evidence = evidence
		var err error
		if safer, err = plan.Build(p.Symbol, p.options); err != nil {
			return nil, err
		}
		fears = safer.Fears
	}
	return safer, nil
}

// suitMachine gives a probe that is yet to be armed the plan that is safe on this
// kernel, and in the processes that already map its file.
func (p *Probe) suitMachine(greeting *wire.Greeting, chosen engine.Name, running companyOf) (err error) {
	isKernelReturn := func(site probe.Site) bool { return site.KernelReturn }
	isPlanned := p.Plan != nil && !p.planGiven
	p.options.Safety.TrampolineKills, p.options.CannotAdd = greeting.Has(wire.TrampolineKills), chosen == engine.Ftrace
	isDeadly := isPlanned && p.options.Safety.TrampolineKills && slices.ContainsFunc(p.Plan.Sites, isKernelReturn)
	if isDeadly || p.Info.Indirect && p.options.CannotAdd {
		if p.Plan, err = plan.Build(p.Symbol, p.options); err != nil {
			return err
		}
	}
	safer, err := p.saferPlan(running)
	if safer != nil {
		p.Plan = safer
	}
	return err
}

// suitMachine returns the probes that were not left out.
func (s *Session) suitMachine(probes []*Probe, left *omissions) ([]*Probe, error) {
	choice, err := s.engine.Choose(s.life)
	if err != nil {
		return nil, err
	}
	running := runningCompany(s.recorder.NewWitness(s.life).Survey)
	var suited []*Probe
	for _, p := range probes {
		err := p.suitMachine(s.recorder.Greeting(), choice.Name, running)
		if err == nil {
			suited = append(suited, p)
		} else if err := left.note(p.Info.Name, err); err != nil {
			return nil, err
		}
	}
	if len(suited) == 0 {
		return nil, left.fatal()
	}
	return suited, nil
}

// suitProgram arms again, with safer plans, the probes that could harm a program
// that is about to be traced.
func (s *Session) suitProgram(companyOf companyOf) error {
	plans := map[*Probe]*probe.Plan{}
	var changed []*Probe
	var warnings []string
	for _, p := range s.probes {
		if p.Plan == nil || p.DisarmedAt != 0 {
			continue
		}
		if p.Symbol == nil && p.Plan.Fears != 0 {
			warnings = append(warnings, fmt.Sprintf("%s has a kernel return probe on a jump, and a resumed probe cannot "+
				"check this program for fibers or exceptions; disarm() it and arm() it again if it has any", p.Info.Name))
		}
		safer, err := p.saferPlan(companyOf)
		if err != nil {
			return fmt.Errorf("%w; disarm(%q) first", err, p.Info.Name)
		}
		if safer != nil {
			plans[p], changed = safer, append(changed, p)
			isOld := func(warning string) bool { return slices.Contains(p.Plan.Warnings, warning) }
			warnings = append(warnings, slices.DeleteFunc(slices.Clone(safer.Warnings), isOld)...)
		}
	}
	warnBriefly(s.Console, warnings)
	if len(changed) == 0 {
		return nil
	}
	if err := s.withdraw(changed); err != nil {
		return err
	}
	if err := s.commit(); err != nil {
		return err
	}
	for _, p := range changed {
		p.Plan, p.ArmedAt, p.DisarmedAt, p.tally.mark = plans[p], 0, 0, 0
	}
	return s.armAgain(changed)
}

// armAgain gives the engine probes that were withdrawn from it.
func (s *Session) armAgain(probes []*Probe) error {
	// An engine takes probes of one audience at a time.
	for _, audience := range []bool{false, true} {
		group := slices.DeleteFunc(slices.Clone(probes), func(p *Probe) bool { return p.Everywhere() != audience })
		if len(group) == 0 {
			continue
		}
		refusals, err := s.engine.Arm(s.life, forEngine(group), true)
		if err != nil {
			return err
		}
		if err := s.dropRefused(refusals); err != nil {
			return err
		}
	}
	return s.commit()
}
