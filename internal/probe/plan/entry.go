package plan

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// start is one entry of a symbol, with the values to record for it.
type start struct {
	Entry symbols.Entry
	// Address is where Args are valid: at the entry, or past the prologue.
	Address uint64
	Args    []probe.Fetch
	Retval  *probe.Fetch
}

// placer chooses the sites of one symbol.
type placer struct {
	sym     *symbols.Symbol
	program *code.Program
	returns bool // return events are wanted
	options Options

	// sites begins with one for each start, in order.
	sites    []probe.Site
	calls    []call
	open     *probe.OpenEnd
	warnings []string
}

// call is the entry site of a function, as opposed to that of an inlined copy.
type call struct {
	start
	site   int    // its position in the placer's sites
	probed uint64 // its address
	// repeats says that one call may reach the site more than once.
	repeats bool
}

// placeSites gives the plan the instructions at which each start is seen once a
// call and, if it asks for returns, those at which its calls end.
func placeSites(plan *probe.Plan, sym *symbols.Symbol, starts []start, options Options) error {
	p := placer{sym: sym, program: sym.Binary.Code(), returns: plan.Returns, options: options}
	if warning, err := sym.Sharing(); err != nil {
		return err
	} else if warning != "" {
		p.warnf("%s", warning)
	}
	if p.returns {
		if err := p.checkHasReturns(starts); err != nil {
			return err
		}
	}
	for _, s := range starts {
		if err := p.place(s); err != nil {
			return err
		}
	}
	if err := p.placeReturns(starts); err != nil {
		return err
	}
	p.placeReturnPoints()
	plan.Sites, plan.OpenEnd, plan.Warnings = p.sites, p.open, append(plan.Warnings, p.warnings...)
	return nil
}

func (p *placer) place(s start) error {
	switch {
	case p.sym.Call != nil:
		return p.placeCallSite(s)
	case p.sym.Kind == symbols.Marker:
		return p.placeExactly(s, probe.Hit)
	case p.sym.Kind == symbols.Place:
		return p.placeOffset(s)
	case s.Entry.Inlined:
		return p.placeInlined(s)
	}
	return p.placeCall(s)
}

// placeCall probes the entry of a function.
func (p *placer) placeCall(s start) error {
	inst, err := p.firstProbed(s)
	if err != nil {
		return err
	}
	p.calls = append(p.calls, call{s, len(p.sites), inst.Address, s.Entry.Reentered || p.inLoop(inst)})
	p.addStart(s, inst.Address, probe.Entry)
	return nil
}

// firstProbed returns the instruction to probe for a function's start. It may
// be a later one, where the arguments and the stack are still the same.
func (p *placer) firstProbed(s start) (code.Inst, error) {
	addr := s.Address
	if addr == s.Entry.Address && p.program.IsGo(addr) {
		f, err := p.program.FunctionAt(addr)
		if err != nil {
			p.warnf("%s may be counted again when its stack grows: %v", p.sym.Name, err)
		} else if f.Entry == addr {
			addr = f.AfterStackCheck()
		}
	}
	inst, err := p.probeable(addr, len(s.Args) > 0)
	if err == nil && inst.IsEndBranch() {
		if next, err := p.program.InstAt(inst.End()); err == nil && next.IsPush() {
			return next, nil
		}
	}
	return inst, err
}

// probeable returns the instruction at addr or, if a kernel may misread or
// refuse that one, the first after it that is safe.
func (p *placer) probeable(addr uint64, fetches bool) (code.Inst, error) {
	inst, err := p.instAt(addr)
	canPass := func(inst code.Inst) bool {
		return inst.IsPassedOver() || inst.Misread() && (!fetches || !inst.Clobbers())
	}
	for err == nil && canPass(inst) {
		inst, err = p.instAt(inst.End())
	}
	if err != nil {
		return code.Inst{}, err
	}
	return inst, p.checkInstruction(inst)
}

func (p *placer) instAt(addr uint64) (code.Inst, error) {
	inst, err := p.program.InstAt(addr)
	if err != nil {
		return code.Inst{}, fmt.Errorf("cannot probe %s: %w; check that this is code, or probe a caller instead",
			p.sym.Name, err)
	}
	return inst, nil
}

func (p *placer) checkInstruction(inst code.Inst) error {
	var why string
	switch {
	case inst.Refused():
		why = "is of a kind that the kernel cannot probe, such as an atomic one"
	case inst.IsPassedOver():
		why = "is a long nop or the like, where a probe may harm or miscount, and other paths lead to the next"
	case inst.Misread():
		why = "is a vector instruction that some kernels would run wrongly under a probe"
	default:
		return nil
	}
	return fmt.Errorf("cannot probe %s: the instruction at offset %#x %s; "+
		"probe the next one with at(%q, %#x), or a caller",
		p.sym.Name, p.offsetOf(inst.Address), why, p.sym.Binary.File.Path, p.offsetOf(inst.End()))
}

// inLoop reports whether one call can pass inst more than once.
func (p *placer) inLoop(inst code.Inst) bool {
	// Whatever jumps back to a prologue has undone the frame: that is a new call.
	if inst.GrowsFrame() {
		return false
	}
	f, err := p.program.FunctionAt(inst.Address)
	return err == nil && f.InLoop(inst.Address)
}

// placeInlined probes the start of an inlined copy.
func (p *placer) placeInlined(s start) error {
	inst, err := p.probeable(s.Address, len(s.Args) > 0)
	if err != nil {
		return err
	}
	if inst.Address != s.Address && p.joinsBetween(s.Address, inst.Address) {
		return p.placeExactly(s, probe.Entry)
	}
	p.addStart(s, inst.Address, probe.Entry)
	return nil
}

// joinsBetween reports whether other paths may come in after from and up to to.
func (p *placer) joinsBetween(from, to uint64) bool {
	f, err := p.program.FunctionAt(from)
	return err != nil || f.JoinsBetween(from, to)
}

// placeExactly moves a probe only past what must be passed over, and is the one way to what follows it.
func (p *placer) placeExactly(s start, role probe.Role) error {
	inst, err := p.instAt(s.Address)
	for err == nil && inst.IsPassedOver() && !p.joinsBetween(s.Address, inst.End()) {
		inst, err = p.instAt(inst.End())
	}
	if err == nil {
		err = p.checkInstruction(inst)
	}
	p.addStart(s, inst.Address, role)
	return err
}

// placeOffset probes exactly the place that the user gave.
func (p *placer) placeOffset(s start) error {
	f, err := p.program.FunctionAt(s.Address)
	if err == nil {
		if at, exact := f.Index(s.Address); !exact {
			return fmt.Errorf("offset %#x of %s is inside an instruction, and a probe there would corrupt the program; "+
				"the instruction begins at offset %#x",
				p.offsetOf(s.Address), p.sym.Binary.File.Path, p.offsetOf(f.Insts[at].Address))
		}
	}
	switch known := !errors.Is(err, code.ErrNoBounds); {
	case p.program.IsEntry(s.Address) && (known || p.returns):
		inst, err := p.instAt(s.Address)
		if err == nil && inst.IsPassedOver() {
			return p.placeCall(s)
		}
		p.calls = append(p.calls, call{s, len(p.sites), s.Address, p.returns && err == nil && p.inLoop(inst)})
		return p.placeExactly(s, probe.Entry)
	case p.returns:
		return fmt.Errorf("offset %#x of %s is not the first instruction of a function, "+
			"so it has no return; give the function itself, or drop ret and retval",
			p.offsetOf(s.Address), p.sym.Binary.File.Path)
	}
	return p.placeExactly(s, probe.Hit)
}

func (p *placer) addStart(s start, addr uint64, role probe.Role) {
	site := probe.Site{Offset: p.offsetOf(addr), Semaphore: s.Entry.Semaphore, Role: role, Args: s.Args}
	p.sites = append(p.sites, site)
}

func (p *placer) offsetOf(addr uint64) uint64 { return offsetIn(p.sym.Binary, addr) }

func (p *placer) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}
