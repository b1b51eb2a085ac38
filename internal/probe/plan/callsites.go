package plan

import (
	"fmt"
	"slices"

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
	point, comesBack := call.Host.ReturnPointOf(call.Inst, s.Retval != nil && s.Retval.Value != nil)
	if !comesBack || call.Transfer.Callee.NeverReturns() {
		return nil
	}
	places := append([]code.Inst{call.Inst, point.Probed}, point.Joins...)
	frames := p.callFrames(s, places)
	p.sites[0].Frame = frames[0]
	p.sites = append(p.sites, probe.Site{
		Offset: p.offsetOf(point.Probed.Address), Role: probe.Return, Shared: true, Frame: frames[1], Retval: s.Retval,
	})
	// Other paths may lead to the same instruction, even after an exception has left the call open.
	for i, join := range point.Joins {
		if join.IsEasyToProbe() && join.Address != point.Probed.Address {
			p.sites = append(p.sites, forgetAt(p.offsetOf(join.Address), frames[2+i]))
		}
	}
	return p.checkInstruction(point.Probed)
}

// callFrames returns the rules for a call site's frame at some instructions of its host. Without
// call frame information they go by the stack pointer, which the callee leaves as it was.
func (p *placer) callFrames(s start, places []code.Inst) []probe.Frame {
	const aboveCallee = 4
	frames := make([]probe.Frame, len(places))
	for i, inst := range places {
		row, isKnown := p.sym.Binary.Frames().RowAt(inst.Address)
		if !isKnown || row.CFA.Expression != "" {
			frame := p.frameBy(s, cfi.CFA{Register: cfi.ConventionOf(p.sym.Binary.File.Arch).SP, Offset: aboveCallee})
			frame.Offset -= probe.CallSiteInset
			return slices.Repeat([]probe.Frame{frame}, len(places))
		}
		frames[i] = p.frameBy(s, row.CFA)
		frames[i].Offset -= probe.CallSiteInset
	}
	return frames
}

// placeTailReturns adds the sites at which a call that is made by a jump ends.
func (p *placer) placeTailReturns(s start) error {
	call := p.sym.Call
	exits := call.Host.ExitsAfter(call.Inst)
	if p.program.IsGo(call.Address) && slices.ContainsFunc(exits, isOutOfSight) {
		return fmt.Errorf("cannot record the returns of %s: it ends in a jump that cannot be followed; "+
			"drop ret and retval", p.sym.Name)
	}
	p.sites[0].Frame = p.bareFrame(s)
	if len(exits) > 0 {
		p.addExits(s, call.Host.Entry, exits)
	}
	for i := range p.sites {
		p.sites[i].Frame.Offset -= probe.TailSiteInset
	}
	if p.open != nil {
		p.open.Model.Frame.Offset -= probe.TailSiteInset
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
