package plan

import (
	"reflect"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/names"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// The most calls in one file whose return points are probed in advance. Of a function with
// more callers than that, only those that prove to be in use get a probe.
const maxCallsAhead, maxPointerCalls = 256, 16

// leaveOpen notes that the calls of the function at entry may end where they have no site.
// With an entry of 0 that is unlikely, and no return point is probed in advance.
func (p *placer) leaveOpen(s start, entry uint64, why string) {
	if p.open == nil {
		frame := probe.Frame{Base: p.bareFrame(s).Base} // once a call has returned, the stack pointer is its frame
		model := probe.Site{Role: probe.Return, Shared: true, Frame: frame, Retval: s.Retval}
		p.open = &probe.OpenEnd{Why: why, Model: model, NotFirst: p.sym.Call != nil}
	}
	if !reflect.DeepEqual(p.open.Model.Retval, s.Retval) { // the variants of the function differ
		p.open.Model.Retval = &probe.Fetch{Type: s.Retval.Type}
	}
	if entry != 0 && !slices.Contains(p.open.Entries, entry) {
		p.open.Entries = append(p.open.Entries, entry)
	}
}

// leaveOpenAt is leaveOpen for one of the function's exits.
func (p *placer) leaveOpenAt(s start, entry uint64, exit code.Exit) {
	why := "can end by jumping to " + describeCallee(exit.Callee)
	switch {
	case exit.Followed:
		entry = 0
	case exit.Kind == code.Return:
		why = "returns by an instruction that the kernel cannot probe"
	}
	p.leaveOpen(s, entry, why)
	if exit.Callee.IsSlow() && exit.Callee.Address == 0 {
		p.open.Slow = append(p.open.Slow, exit.Callee.Name)
	}
}

func describeCallee(callee code.Callee) string {
	switch {
	case callee.Name != "":
		return names.Parse(callee.Name).Short()
	case callee.Address != 0 && !callee.Selected:
		return "code that cannot be decoded"
	}
	return "a function chosen at run time"
}

// placeReturnPoints adds the return points of the calls that the probed file itself makes.
func (p *placer) placeReturnPoints() {
	if p.open == nil || len(p.open.Entries) == 0 {
		return
	}
	calls, fit := p.program.CallsEndingIn(p.open.Entries, nil, maxCallsAhead)
	p.open.CalledByName = !fit || len(calls) > 0
	if pointerCalls := fewPointerCalls(p.program); len(pointerCalls) > 0 &&
		(!p.open.CalledByName || p.program.PointsTo(p.open.Entries)) {
		calls = append(calls, pointerCalls...)
	}
	isFunction := func(c code.Callee) bool { return slices.Contains(p.open.Entries, c.Address) }
	p.sites = append(p.sites, pointSites(p.sym.Binary, p.open, calls, isFunction)...)
}

// fewPointerCalls returns the calls through pointers of a file that has only a few. Any of
// them may be a call of a function whose address is taken.
func fewPointerCalls(program *code.Program) []code.Caller {
	if calls := program.PointerCalls(); len(calls) <= maxPointerCalls {
		return calls
	}
	return nil
}

// pointSites returns the sites for the return points of some calls in a file. isFunction
// recognises the probed function, and is nil if no call is known to be of that.
//
// A call that an exception ends stays open, and must not be taken to end when the caller next
// passes its return point. So each other way there has a site that forgets the call.
func pointSites(
	file *symbols.Binary, end *probe.OpenEnd, calls []code.Caller, isFunction func(code.Callee) bool,
) (sites []probe.Site) {
	hasResult := end.Model.Retval != nil && end.Model.Retval.Value != nil
	taken := map[uint64]bool{}
	var otherWays []code.Inst
	for _, call := range calls {
		point, comesBack := call.In.ReturnPointOf(call.Inst, hasResult)
		if end.NotFirst || isFunction == nil || !isFunction(call.Callee()) {
			point.Joins = append(point.Joins, call.Inst)
		}
		site, probed := end.Model, point.Probed
		if comesBack && site.Retval == nil && !end.NotFirst {
			if later, growth, ok := call.In.LaterEntry(probed.Address); ok {
				probed, site.Frame.Offset = later, site.Frame.Offset+growth
			}
		}
		if !comesBack || !point.IsEasyToProbe() || taken[probed.Address] || file.Code().IsGo(call.Address) {
			continue
		}
		site.Offset, site.After = offsetIn(file, probed.Address), offsetIn(file, call.End())
		sites, otherWays = append(sites, site), append(otherWays, point.Joins...)
		taken[probed.Address] = true
	}
	for _, inst := range otherWays {
		if !taken[inst.Address] { // a return point lets go of the call too
			taken[inst.Address] = true
			sites = append(sites, forgetAt(offsetIn(file, inst.Address), end.Model.Frame))
		}
	}
	return sites
}

func forgetAt(offset uint64, frame probe.Frame) probe.Site {
	return probe.Site{Offset: offset, Role: probe.Reset, Forgets: true, Frame: frame}
}

// offsetIn returns the file offset of an address that has been read as code.
func offsetIn(file *symbols.Binary, addr uint64) uint64 {
	offset, _ := file.File.OffsetOf(addr)
	return offset
}
