package plan

import (
	"fmt"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/code"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
	"probesh/internal/probe/variables"
)

// placeCallSite probes one call instruction and, if returns are wanted, the place
// at which its callee comes back.
func (p *placer) placeCallSite(s start) error {
	call := p.sym.Call
	if err := p.placeExactly(s, probe.Entry); err != nil || !p.returns {
		return err
	}
	if call.IsTail() {
		return p.placeTailReturns(s)
	}
	after, comesBack := p.afterCall(s)
	if !comesBack {
		return nil
	}
	atCall, atReturn, described := p.callFrames(s, after.Address)
	p.sites[0].Frame = atCall
	// Other paths may lead to the same instruction. It then counts only while a
	// call is open, and one that an exception left open must not last for ever.
	p.sites = append(p.sites, probe.Site{
		Offset: p.offsetOf(after.Address), Role: probe.Return, Shared: true, Frame: atReturn, Retval: s.Retval,
	})
	if described && call.Host.JoinsBetween(call.Address, after.Address) && p.program.MayUnwind(call.Transfer.Callee) {
		p.forgetAtEntry(s)
	}
	return p.checkInstruction(after)
}

// afterCall returns the first instruction after the call that the kernel can probe.
// It reports false if the call is of a function that never returns.
func (p *placer) afterCall(s start) (code.Inst, bool) {
	call := p.sym.Call
	at, exact := call.Host.Index(call.End())
	if !exact || call.Transfer.Callee.NeverReturns() {
		return code.Inst{}, false
	}
	insts := call.Host.Insts[at:]
	// An instruction that is passed over might change the result.
	hasResult := s.Retval != nil && s.Retval.Value != nil
	// A nop may be a marker, which the kernel lets no probe share without its semaphore.
	isUnfit := func(inst code.Inst) bool { return inst.IsNop() || inst.Kind == code.Plain && !inst.IsEasyToProbe() }
	for len(insts) > 1 && insts[1].Address == insts[0].End() && isUnfit(insts[0]) {
		if hasResult && (insts[0].Refused() || insts[0].Clobbers()) {
			break
		}
		insts = insts[1:]
	}
	return insts[0], true
}

// callFrames returns the frame rules at the call and after it. Without call frame
// information they go by the stack pointer, which the callee leaves as it was.
func (p *placer) callFrames(s start, after uint64) (atCall, atReturn probe.Frame, described bool) {
	first, isKnown := p.sym.Binary.Frames().RowAt(s.Address)
	second, isStillKnown := p.sym.Binary.Frames().RowAt(after)
	if isKnown && isStillKnown && first.CFA.Expression == "" && second.CFA.Expression == "" {
		atCall, atReturn = p.frameBy(s, first.CFA), p.frameBy(s, second.CFA)
		described = true
	} else {
		const aboveCallee = 4
		atCall = p.frameBy(s, cfi.CFA{Register: cfi.ConventionOf(p.sym.Binary.File.Arch).SP, Offset: aboveCallee})
		atReturn = atCall
	}
	atCall.Offset -= probe.CallSiteInset
	atReturn.Offset -= probe.CallSiteInset
	return atCall, atReturn, described
}

// forgetAtEntry has each new call of the host forget a call that it left open.
func (p *placer) forgetAtEntry(s start) {
	entry := p.sym.Call.Host.Entry
	if inst, err := p.program.InstAt(entry); err == nil && inst.IsEasyToProbe() && entry != s.Address {
		frame := p.bareFrame(s)
		frame.Offset -= probe.CallSiteInset
		p.addReset(entry, frame)
	}
}

// placeTailReturns adds the sites at which a call that is made by a jump ends.
func (p *placer) placeTailReturns(s start) error {
	call := p.sym.Call
	exits, err := p.checkExits(call.Host.ExitsAfter(call.Inst, !p.safety.TrampolineKills))
	if err != nil {
		return fmt.Errorf("cannot record the returns of %s: %w; drop ret and retval", p.sym.Name, err)
	}
	p.sites[0].Frame = p.bareFrame(s)
	for _, exit := range exits {
		// A span that began and ended at the jump would say that the call took no time.
		if exit.Address == call.Address {
			if objection := p.objectionToJump(exit); objection != "" {
				p.warnf("the jump to %s is counted, but not timed: a return probe there could harm the program (%s); %s",
					describeCallee(exit.Callee), objection, insistAdvice)
				return nil
			}
		}
		p.addExits(s, []code.Exit{exit})
	}
	for i := range p.sites {
		p.sites[i].Frame.Offset -= probe.TailSiteInset
	}
	return nil
}

// recordCallee has a call through a pointer record where it goes.
func recordCallee(plan *probe.Plan, sym *symbols.Symbol, options Options) {
	if sym.Call == nil || sym.Call.Callee != "" {
		return
	}
	operands := calleeOperands(sym, options)
	if len(operands) == 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("where %s goes cannot be recorded, so its callee is None; "+
			"if this is the ftrace engine, try bpf", sym.Spelling()))
	}
	for _, operand := range operands {
		fetch := probe.Fetch{Value: operand, Type: probe.Type{Kind: probe.Pointer, Size: pointerSize}}
		plan.Labels, plan.Sites[0].Args = append(plan.Labels, ""), append(plan.Sites[0].Args, fetch)
	}
	plan.Finish.CalleeHelpers = len(operands)
}

const pointerSize = 8

// calleeOperands returns the helpers that probe.Finish.CalleeHelpers describes.
func calleeOperands(sym *symbols.Symbol, options Options) []*probe.Operand {
	pointer, ok := sym.Call.Host.PointerOf(sym.Call.Inst)
	base, displacement := probe.Constant(0), pointer.Displacement
	switch {
	case !ok:
		return nil
	case pointer.InFile:
		base = &probe.Operand{Op: probe.OpImage, Number: displacement - int64(sym.Address) + int64(sym.Offset)}
		displacement = 0
	case pointer.Base != code.Unused:
		base = probe.InRegister(probe.Register(pointer.Base))
	}
	if !pointer.InMemory {
		return []*probe.Operand{base}
	}
	if pointer.Index == code.Unused {
		return []*probe.Operand{base.LoadAt(displacement)}
	}
	index := probe.InRegister(probe.Register(pointer.Index))
	if !options.CannotAdd {
		slot := &probe.Operand{Op: probe.OpSum, Of: base, Index: index, Scale: pointer.Scale}
		return []*probe.Operand{slot.LoadAt(displacement)}
	}
	if pointer.Scale != pointerSize {
		return nil
	}
	const tableEntries = 32
	operands := []*probe.Operand{index}
	for i := range int64(tableEntries) {
		operands = append(operands, base.LoadAt(displacement+i*pointerSize))
	}
	return operands
}

// resultScope returns the scope in which a call site's result is described: its
// callee's. For any other symbol, that is the scope at the entry.
func resultScope(sym *symbols.Symbol, atEntry *variables.Scope) *variables.Scope {
	if callee := sym.Callee(); callee != nil {
		return variables.At(callee, callee.Entries[0])
	}
	return atEntry
}

// checkCallSite refuses what would be read as the host's, and not as the callee's.
func checkCallSite(sym *symbols.Symbol, options Options) error {
	switch {
	case sym.Call == nil:
	case len(options.RetArgs) > 0:
		return fmt.Errorf("%s is a call site, which has no ret_args; arm the function that it calls", sym.Spelling())
	case options.Retval && options.RetvalType == "" && sym.Callee() == nil:
		return fmt.Errorf(`nothing here says what %s returns; give retval a type, such as "s32"`, sym.Spelling())
	}
	return nil
}
