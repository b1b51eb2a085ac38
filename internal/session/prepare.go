package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine"
	"probesh/internal/engine/stacks"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/trace"
)

// prepare works out all of a probe that needs no kernel. arch is the traced machine's.
func prepare(subject Subject, name string, options ArmOptions, arch elffile.Arch) (*Probe, error) {
	p := &Probe{Probe: &engine.Probe{Info: trace.Probe{Name: name, Control: options.Control}}, Symbol: subject.Symbol}
	if options.Everywhere {
		p.Audience = wire.Everyone
	}
	p.Info.CountOnly = options.CountOnly
	if options.CountOnly && (options.Return || options.Stack) {
		return nil, errors.New("events=False only counts, so there is nowhere to put returns or stacks; " +
			"leave out ret, retval, ret_args and stack, or events=False")
	}
	p.within = options.Within
	if err := cmp.Or(p.setOver(options), checkWithin(p.within)); err != nil {
		return nil, err
	}
	var err error
	if subject.Other != nil {
		err = subject.Other.Prepare(p.Probe, options.Options)
	} else {
		err = p.describeCode(subject, options.Options, arch)
	}
	if err != nil {
		return nil, err
	}
	return p, p.setFilter(options.Filter)
}

func (p *Probe) setOver(options ArmOptions) error {
	switch {
	case options.Typical < 0 || options.Typical > 0 && options.Over == 0:
		return errors.New("typical= is how many faster calls a second to record beside those of over=; give both, above 0")
	case options.Over > 0 && (!options.Return || p.Symbol == nil):
		return errors.New("over= goes by the duration of a function's calls; add ret=True")
	}
	p.Info.Over = options.Over
	if options.Typical > 0 {
		p.Info.TypicalEvery = max(1, int64(time.Second)/int64(options.Typical))
	}
	return nil
}

func (p *Probe) setFilter(text string) (err error) {
	p.Filter, err = probe.ParseFilter(text, p.Info.Labels)
	if err != nil {
		return p.FilterRefusal(err.Error())
	}
	values, hasValues := p.Subject.(probe.Typed)
	switch {
	case p.Filter.Root == nil:
		return nil
	case p.Plan != nil:
		values = p.Plan
		if err := p.Filter.Check(p.Plan); err != nil {
			return err
		}
	case !hasValues:
		return errors.New("it has no values to filter on; arm it without filter=")
	}
	if err := p.Filter.CheckTypes(values); err != nil {
		return p.FilterRefusal(err.Error())
	}
	return nil
}

func (p *Probe) describeCode(subject Subject, options plan.Options, arch elffile.Arch) error {
	symbol := subject.Symbol
	file := symbol.Binary.File
	if file.Arch != arch {
		return fmt.Errorf("%s is an %s file, and this machine runs %s; "+
			"arm it on the machine that runs it (resolve() works on either)", file.Path, file.Arch, arch)
	}
	p.Plan, p.Binary, p.options = subject.Plan, symbol.Binary, options
	if p.Plan == nil {
		built, err := plan.Build(symbol, options)
		if err != nil {
			return err
		}
		p.Plan = built
	}
	info := &p.Info
	info.Labels, info.RetLabels = probe.Shown(p.Plan.Labels), probe.Shown(p.Plan.RetLabels)
	info.Returns, info.HasRetval = p.Plan.Returns, options.Retval
	byKernel := slices.ContainsFunc(p.Plan.Sites, func(site probe.Site) bool { return site.KernelReturn })
	info.OneReturn = info.Returns && symbol.End == nil && !byKernel
	if len(p.Plan.Enums) > 0 {
		info.Enums = map[string]trace.Enum{}
	}
	for label, names := range p.Plan.Enums {
		info.Enums[label] = names
	}
	info.File, info.BuildID = file.Path, file.BuildID
	info.Function, info.Offset = symbol.Name, symbol.Offset
	if symbol.End != nil || symbol.Call != nil && !symbol.Call.IsTail() {
		info.Ends = returnOffsets(p.Plan)
	}
	if symbol.Call != nil {
		info.Callee, info.Indirect = symbol.Call.Callee, symbol.Call.Callee == ""
		info.Source = stacks.OwnSource(symbol.Binary, symbol.Address)
		caller := symbol.Call.Caller
		info.Caller = trace.Caller{Name: caller.Name, Offset: caller.Offset}
		if position, err := caller.Source(); err == nil && position.Line > 0 {
			info.Caller.Source = position.String()
		}
	}
	return nil
}

func returnOffsets(plan *probe.Plan) (offsets []uint64) {
	for _, site := range plan.Sites {
		if site.Role == probe.Return {
			offsets = append(offsets, site.Offset)
		}
	}
	return offsets
}
