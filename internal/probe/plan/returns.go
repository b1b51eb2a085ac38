package plan

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/code"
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
			"`probesh profile` shows its time; or drop ret and retval, or time a function that holds it", p.sym.Name)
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
		if first, err := p.probeable(c.Entry.Address, false); err == nil {
			p.addReset(first.Address, p.bareFrame(c.start))
		}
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

// placeEnds adds the sites at which the calls of one function end.
func (p *placer) placeEnds(c call) error {
	exits, err := p.program.Exits(c.Entry.Address)
	if !p.returns {
		p.placeLoopEnds(c, exits, err)
		return nil
	}
	if err == nil && slices.ContainsFunc(exits, isOutOfSight) && p.program.IsGo(c.probed) {
		err = errors.New("it ends in a jump that cannot be followed")
	}
	switch {
	case err != nil && p.program.IsGo(c.probed):
		return fmt.Errorf("cannot record the returns of %s: %w; drop ret and retval, or time a caller", p.sym.Name, err)
	case p.options.KernelReturns && (err != nil || slices.ContainsFunc(exits, isHardToAwait)):
		if err := p.awaitFromEntry(c); err != nil {
			return err
		}
	case err != nil:
		p.leaveOpen(c.start, c.Entry.Address, "cannot be decoded in full")
	default:
		p.addExits(c.start, c.Entry.Address, exits)
		p.addLoopExits(c, exits)
	}
	p.sites[c.site].Repeats = c.repeats
	return nil
}

// isOutOfSight reports whether a call that takes this exit ends at no return that can be probed.
func isOutOfSight(exit code.Exit) bool { return exit.Kind != code.Return || !exit.IsEasyToProbe() }

// isHardToAwait reports whether the kernel's return probe is needed at an exit, and cannot go there.
func isHardToAwait(exit code.Exit) bool {
	isJump := exit.Kind == code.Jump || exit.Kind == code.IndirectJump
	return isOutOfSight(exit) && !exit.Followed && (!isJump || !exit.Bare || !exit.IsEasyToProbe())
}

// placeLoopEnds serves a function that is only counted, and whose entry repeats.
func (p *placer) placeLoopEnds(c call, exits []code.Exit, err error) {
	if i := slices.IndexFunc(exits, func(exit code.Exit) bool { return !exit.IsEasyToProbe() }); i >= 0 {
		err = fmt.Errorf("the kernel cannot probe the instruction at offset %#x, where it ends", p.offsetOf(exits[i].Address))
	}
	if err != nil {
		p.warnf("a call of %s may be counted more than once: %v", p.sym.Name, err)
		return
	}
	for _, exit := range exits {
		p.addReturn(c.start, exit)
	}
	p.sites[c.site].Repeats = c.repeats
}

// addLoopExits lets the next call count, even if one that leaves by a jump is never seen to end.
func (p *placer) addLoopExits(c call, exits []code.Exit) {
	for _, exit := range exits {
		if c.repeats && exit.Kind != code.Return && exit.IsEasyToProbe() {
			p.addReset(exit.Address, p.bareFrame(c.start))
		}
	}
}

// addExits adds the sites for the ways out of the function at entry.
func (p *placer) addExits(s start, entry uint64, exits []code.Exit) {
	if len(exits) == 0 {
		p.warnf("%s never returns, so it gives no span", p.sym.Name)
	}
	for _, exit := range exits {
		switch {
		case !isOutOfSight(exit):
			p.addReturn(s, exit)
		case p.hasResultAt(s, exit):
			first := *s.Retval
			first.Value = probe.InRegister(probe.FirstArgument(p.sym.Binary.File.Arch))
			p.addReturn(start{Entry: s.Entry, Retval: &first}, exit)
		case p.options.KernelReturns && !exit.Followed && !isHardToAwait(exit):
			p.addKernelReturn(s, exit.Address, exit.Shared)
		default:
			p.leaveOpenAt(s, entry, exit)
		}
	}
}

// hasResultAt reports whether only a call's result is wanted, and is in the first argument of a tail jump.
func (p *placer) hasResultAt(s start, exit code.Exit) bool {
	isPlain := s.Retval != nil && s.Retval.Value != nil && s.Retval.Value.Op == probe.OpRegister
	if !p.options.ResultOnly || !isPlain || len(p.options.RetArgs) > 0 || !exit.Bare || !exit.IsEasyToProbe() {
		return false
	}
	file, returners := p.sym.Binary.File, code.FirstArgumentReturners()
	own := slices.Concat(functionsNamed(file.Dynsym, returners), functionsNamed(file.Symtab, returners))
	return slices.Contains(returners, exit.Callee.Name) || slices.Contains(own, exit.Callee.Address)
}

func (p *placer) addReturn(s start, exit code.Exit) {
	p.sites = append(p.sites, probe.Site{
		Offset: p.offsetOf(exit.Address), Role: probe.Return, Shared: exit.Shared, Frame: p.bareFrame(s), Retval: s.Retval,
	})
}

// awaitFromEntry puts the kernel's return probe on a function's entry.
func (p *placer) awaitFromEntry(c call) error {
	probed := c.probed
	if c.Address != c.Entry.Address {
		first, err := p.probeable(c.Entry.Address, false)
		if err != nil {
			return err
		}
		probed = first.Address
	}
	p.addKernelReturn(c.start, probed, c.repeats)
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
		role   probe.Role
		kernel bool
	}
	seen := map[key]bool{}
	var kept []probe.Site
	for _, site := range returns {
		if k := (key{site.Offset, site.Role, site.KernelReturn}); !seen[k] {
			seen[k], site.Shared = true, site.Shared || shared
			kept = append(kept, site)
		}
	}
	return kept
}
