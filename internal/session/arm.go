package session

import (
	"context"
	"errors"
	"fmt"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/trace"
)

// ArmOptions are the arguments of arm(), which apply to each target.
type ArmOptions struct {
	plan.Options
	Name       string
	Filter     string
	Control    bool
	Everywhere bool
	// Late lifts the rule that arming comes before launching.
	Late bool
	// Partial leaves out, with a warning, the targets that cannot be armed.
	Partial bool
}

// Arm arms all of the targets or, on an error, none of them.
func (s *Session) Arm(ctx context.Context, targets []Target, options ArmOptions) ([]*Probe, error) {
	var names []string
	err := s.do(func() (err error) {
		if err := s.checkArmRule(targets, options.Late); err != nil {
			return err
		}
		names, err = s.chooseNames(targets, options.Name)
		return err
	})
	if err != nil {
		return nil, err
	}

	// Reading debug information can take seconds, and must not hold up Close.
	left := omissions{allowed: options.Partial}
	var probes []*Probe
	for i, target := range targets {
		p, err := prepare(target, names[i], options)
		if err == nil {
			probes = append(probes, p)
		} else if err := left.note(names[i], err); err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	err = s.do(func() (err error) {
		probes, err = s.arm(ctx, probes, &left)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.warnOfPlans(probes, &left)
	return probes, nil
}

func prepare(target Target, name string, options ArmOptions) (*Probe, error) {
	p := &Probe{
		Info:   trace.Probe{Name: name, Control: options.Control},
		Symbol: target.Symbol, Tracepoint: target.Tracepoint,
	}
	if options.Everywhere {
		p.Spec.Audience = wire.Everyone
	}
	if target.Tracepoint != nil {
		if err := prepareTracepoint(p, options.Options); err != nil {
			return nil, err
		}
		return p, p.setFilter(options.Filter)
	}
	file := target.Symbol.Binary.File
	if file.Arch != elffile.HostArch {
		return nil, fmt.Errorf("%s is an %s file, and this machine runs %s; arm it on the machine that runs it (resolve() works on either)",
			file.Path, file.Arch, elffile.HostArch)
	}
	built := target.Plan
	if built == nil {
		var err error
		if built, err = plan.Build(target.Symbol, options.Options); err != nil {
			return nil, err
		}
	}
	p.Spec.Plan = built
	p.Info.Labels, p.Info.Returns, p.Info.HasRetval = built.Labels, built.Returns, options.Retval
	p.Info.File, p.Info.BuildID, p.Info.Function, p.Info.Offset = file.Path, file.BuildID, target.Symbol.Name, target.Symbol.Offset
	if err := p.setFilter(options.Filter); err != nil {
		return nil, err
	}
	return p, p.Spec.Filter.Check(built)
}

// setFilter parses a filter, once the probe's labels are known.
func (p *Probe) setFilter(text string) (err error) {
	if p.Spec.Filter, err = probe.ParseFilter(text, p.Info.Labels); err != nil {
		return filterRefusal(p, err.Error())
	}
	return nil
}

func (s *Session) arm(ctx context.Context, probes []*Probe, left *omissions) (armed []*Probe, err error) {
	if len(probes) == 0 {
		return nil, left.fatal()
	}
	// Stacks are large, and a kept session has nobody to drain its buffer.
	if err := s.begin(ctx, probes[0].Everywhere() || probes[0].Spec.HasStack()); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil && !errors.Is(err, client.ErrGone) {
			err = errors.Join(err, s.uninstall(probes))
		}
	}()
	for _, p := range probes {
		s.next.Key++
		p.Spec.Key = s.next.Key
	}
	if err := s.openFiles(probes); err != nil {
		return nil, err
	}
	everywhere := probes[0].Everywhere()
	if everywhere {
		if err := s.surveyEveryone(); err != nil {
			return nil, err
		}
	}
	if armed, err = s.installAll(probes, left, s.canWait(probes)); err != nil {
		return nil, err
	}
	if len(armed) == 0 {
		return nil, left.fatal()
	}
	s.adopt(armed)
	late := !everywhere && s.tracedLive()
	expose(armed, everywhere || late)
	if late {
		s.checkLiving(armed)
	}
	return armed, s.saveNotesIfKept()
}

// adopt makes installed probes the session's.
func (s *Session) adopt(probes []*Probe) {
	if len(s.byKey) == 0 {
		s.collector.Restart(wire.Now())
	}
	for _, p := range probes {
		s.probes, s.byName[p.Info.Name], s.byKey[p.Spec.Key] = append(s.probes, p), p, p
		s.collector.AddProbe(p.Spec.Key, p.Info)
		if p.Symbol != nil {
			s.collector.Prefer(p.Symbol.Binary)
		}
		if p.batch == nil {
			s.waiting = append(s.waiting, p)
		}
	}
}

func expose(probes []*Probe, exposed bool) {
	for _, p := range probes {
		p.exposed = exposed
	}
}
