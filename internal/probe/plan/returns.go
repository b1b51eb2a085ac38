package plan

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/names"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

func (p *placer) checkHasReturns(starts []start) error {
	if p.sym.Kind == symbols.Marker {
		return fmt.Errorf("%s is a static marker, which has no return; "+
			"drop ret and retval, or time from it to another with START..END or end=", p.sym.Name)
	}
	inlined := 0
	for _, s := range starts {
		if s.Entry.Inlined && p.sym.Kind == symbols.Function {
			inlined++
		}
	}
	if inlined == len(starts) {
		return fmt.Errorf("%s exists only as inlined copies, which have no return; "+
			"drop ret and retval, or time a function that holds it", p.sym.Name)
	}
	if p.sym.MakesFuture() {
		p.warnf("%s is async: it only makes a future, so its spans leave out the work; "+
			"that is in its closure, which runs at each poll, so time '%[1]s::{*' too", p.sym.Name)
	}
	if inlined > 0 {
		p.warnf("the inlined copies of %s have no return: their calls are counted, but give no span", p.sym.Name)
	}
	return nil
}

// placeReturns adds the sites at which calls end. They are needed too when an
// entry repeats, since only a call that has ended lets the next one count.
func (p *placer) placeReturns(starts []start) error {
	if p.sym.Call != nil || !p.returns && !slices.ContainsFunc(p.calls, func(c call) bool { return c.repeats }) {
		return nil
	}
	for i, s := range starts {
		p.sites[i].Frame = p.frameOf(s)
	}
	for _, c := range p.calls {
		if err := p.placeEnds(c); err != nil {
			return err
		}
	}
	// The variants of one function may run each other's code.
	p.sites = append(p.sites[:len(starts)], distinct(p.sites[len(starts):], len(starts) > 1)...)
	// Where one entry hands over to another, reaching that need not be a new call.
	if !slices.ContainsFunc(starts, func(s start) bool { return s.Entry.Reentered }) {
		for _, c := range p.calls {
			p.placeResets(c)
		}
	}
	return nil
}

// placeResets keeps a call that never returns from hiding the next one, which
// would look like a further pass of its loop.
func (p *placer) placeResets(c call) {
	if !p.sites[c.site].Repeats {
		return
	}
	f, err := p.program.FunctionAt(c.probed)
	if err != nil {
		return
	}
	if c.Address != c.Entry.Address { // the prologue runs once a call
		p.addReset(c.Entry.Address, p.bareFrame(c.start))
		return
	}
	// A loop with no prologue calls nothing, so only a call after it can throw.
	for _, inst := range f.CallsPast(c.probed) {
		if row, ok := p.sym.Binary.Frames().RowAt(inst.Address); ok && row.CFA.Expression == "" && !inst.Refused() {
			p.addReset(inst.Address, p.frameBy(c.start, row.CFA))
		}
	}
}

func (p *placer) addReset(addr uint64, frame probe.Frame) {
	p.sites = append(p.sites, probe.Site{Offset: p.offsetOf(addr), Role: probe.Reset, Frame: frame})
}

func (p *placer) placeEnds(c call) error {
	atEntry := !c.repeats && c.Address == c.Entry.Address
	kernelServes := !p.safety.TrampolineKills && !c.GlobalAtReturn
	if p.returns && atEntry && kernelServes && p.program.Harmless(c.Address) {
		p.addKernelReturn(c.start, c.probed, false)
		return nil
	}
	exits, err := p.checkExits(p.program.Exits(c.Entry.Address, kernelServes))
	switch {
	case err == nil:
		p.addExits(c.start, exits)
	case !p.returns:
		p.warnf("a call of %s may be counted more than once: %v", p.sym.Name, err)
		return nil
	case p.program.IsGo(c.probed):
		return fmt.Errorf("cannot record the returns of %s: %w, and a kernel return probe crashes Go; "+
			"drop ret and retval, or time a caller", p.sym.Name, err)
	default:
		if err := p.fallBack(c, err); err != nil {
			return err
		}
	}
	p.sites[c.site].Repeats = c.repeats
	return nil
}

// checkExits passes on the ways out of a function, if each can be probed.
func (p *placer) checkExits(exits []code.Exit, err error) ([]code.Exit, error) {
	for _, exit := range exits {
		if exit.Refused() {
			offset := p.offsetOf(exit.Address)
			return nil, fmt.Errorf("the kernel cannot probe the instruction at offset %#x, where it ends", offset)
		}
		if exit.Kind != code.Return && p.returns && p.program.IsGo(exit.Address) {
			return nil, errors.New("it ends in a jump that cannot be followed")
		}
	}
	return exits, err
}

func (p *placer) addExits(s start, exits []code.Exit) {
	if len(exits) == 0 && p.returns {
		p.warnf("%s never returns, so it gives no span", p.sym.Name)
	}
	for _, exit := range exits {
		site := probe.Site{Offset: p.offsetOf(exit.Address), Role: probe.Return, Shared: exit.Shared, Frame: p.bareFrame(s)}
		if exit.Kind == code.Return || !p.returns {
			site.Retval = s.Retval
			p.sites = append(p.sites, site)
			continue
		}
		objection := p.objectionToJump(exit)
		if objection == "" {
			p.addKernelReturn(s, exit.Address, exit.Shared)
			continue
		}
		advice := "time that function or a caller to see the rest"
		if exit.Bare {
			advice += ", or " + insistAdvice
		}
		p.warnf("%s can end by jumping to %s, where a return probe could harm the program (%s): "+
			"such a span ends at the jump, with no return value; %s", p.sym.Name, describeCallee(exit.Callee), objection, advice)
		p.sites = append(p.sites, site)
	}
}

func describeCallee(callee code.Callee) string {
	if callee.Name == "" {
		return "a function chosen at run time"
	}
	return names.Parse(callee.Name).Short()
}

// fallBack uses a kernel return probe where the return instructions cannot serve.
func (p *placer) fallBack(c call, cause error) error {
	probed := c.probed
	if c.Address != c.Entry.Address {
		probed = c.Entry.Address
	}
	// No exception can pass through a function that the unwinder has no rules for.
	canUnwind := p.sym.Binary.Frames().InEHFrame(probed)
	fears := code.Switching
	if canUnwind {
		fears |= code.Catching | code.Cancelling
	}
	if objection := p.objectionTo(fears); objection != "" {
		return fmt.Errorf("cannot record the returns of %s: %w, and a kernel return probe could harm the program (%s); "+
			"drop ret and retval, time a caller, or %s", p.sym.Name, cause, objection, insistAdvice)
	}
	p.addKernelReturn(c.start, probed, c.repeats)
	if errors.Is(cause, code.ErrNoBounds) && p.sym.Kind == symbols.Place {
		p.warnf("nothing shows that a function begins at offset %#x; if none does, its return probe will crash the program",
			p.offsetOf(probed))
	}
	if canUnwind && !p.program.ExceptionFree() {
		p.warnf("%s gets a kernel return probe, because %v; "+
			"an exception or panic that passes through it would abort the program", p.sym.Name, cause)
	}
	return nil
}

func (p *placer) addKernelReturn(s start, addr uint64, shared bool) {
	// It fires once the function has returned, when the stack pointer is the frame address.
	frame := probe.Frame{Base: p.bareFrame(s).Base}
	p.sites = append(p.sites, probe.Site{
		Offset: p.offsetOf(addr), Role: probe.Return, KernelReturn: true, Shared: shared, Frame: frame, Retval: s.Retval,
	})
}

// distinct leaves each return site once, and marks them all as shared if asked.
func distinct(returns []probe.Site, shared bool) []probe.Site {
	type key struct {
		offset uint64
		kernel bool
	}
	seen := map[key]bool{}
	var kept []probe.Site
	for _, site := range returns {
		if k := (key{site.Offset, site.KernelReturn}); !seen[k] {
			seen[k], site.Shared = true, site.Shared || shared
			kept = append(kept, site)
		}
	}
	return kept
}
