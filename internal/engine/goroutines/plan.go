// Package goroutines follows the goroutines of a Go program from thread to thread.
//
// The runtime changes a goroutine's status by calling one function. Probes on those calls tell
// when each goroutine parks, is made ready and runs. While it is on a thread, in a system call
// too, its history is that thread's, which the profiler records.
package goroutines

import (
	"errors"
	"slices"
	"strconv"

	"probesh/internal/binary/abi"
	"probesh/internal/binary/code"
	"probesh/internal/binary/gotable"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// status is a goroutine's.
type status uint32

// The runtime's own numbers for a status, which it never changes.
const (
	runnable  status = 1
	running   status = 2
	inSyscall status = 3
	waiting   status = 4
)

// step is what a probed call means, besides a change of status.
type step uint8

const (
	ordinary      step = iota
	yielding           // the goroutine is taken off its thread, and could go on
	suspending         // the collector stops it, to look at its stack
	stoppingWorld      // it stops all others
	startingWorld      // it lets them go on
)

// The places of the values that a site records. A site without a stack has only the first four.
const (
	stepAt = iota
	fromAt
	toAt
	goroutineAt
	wakerAt
	stackAt // return addresses, innermost first
)

// The most frames that a site records. ftrace follows only eight pointers for a value.
const mostFrames, ftraceFrames = 20, 8

// The functions whose calls are probed. The probe is on the call and not in the function,
// because the kernel emulates a call, and because the caller tells what the change is.
const (
	changeStatus = "runtime.casgstatus"
	suspend      = "runtime.casGToPreemptScan"
	stopWorld    = "runtime.stopTheWorldWithSema"
	startWorld   = "runtime.startTheWorldWithSema"
)

// resume is the function that gives a goroutine its thread.
const resume = "runtime.execute"

// park is the function that begins a wait. Its stack is read at both ends: it may have begun
// before tracing did, and it may never end.
const park = "runtime.park_m"

// These list callers of changeStatus.
var (
	// The goroutine stays on its thread in these, or has yet to get its id.
	ignored = []string{
		"runtime.reentersyscall", "runtime.entersyscallblock", "runtime.exitsyscall", "runtime.newstack",
		"runtime.newproc1", "runtime.oneNewExtraM", "runtime.needm",
	}
	// These need no stack.
	stackless = []string{resume, "runtime.goexit0", "runtime.gdestroy"}
	yielders  = []string{"runtime.goschedImpl", "runtime.goyield_m"}
	// These wake goroutines for the network, whichever goroutine their thread has.
	pollers = []string{"runtime.findRunnable", "runtime.injectglist"}
	// Each of these must be among the callers, or else the compiler has inlined the call there.
	essential = []string{resume, park, "runtime.ready", "runtime.goschedImpl"}
)

// Plans returns the probes that a Tracker needs in a Go program.
func Plans(program *symbols.Binary, forFtrace bool) ([]*probe.Plan, error) {
	fields := program.Go().Scheduler()
	if slices.Contains([]int64{fields.ID, fields.Thread, fields.Current, fields.SavedFramePointer}, 0) {
		return nil, errors.New("its runtime's records are not laid out as probesh expects")
	}
	p := planner{program: program, fields: fields, frames: mostFrames}
	if forFtrace {
		p.frames = ftraceFrames
	}
	found := map[string]bool{}
	for _, call := range p.callsOf(changeStatus) {
		found[call.from] = true
		p.addChange(call)
	}
	if slices.ContainsFunc(essential, func(name string) bool { return !found[name] }) {
		return nil, errors.New("its scheduler is not as probesh expects, perhaps because it was built with -pgo")
	}
	for _, call := range p.callsOf(suspend) {
		p.add(&p.brief, call, suspending, fixed(running), fixed(waiting), p.argument(0))
	}
	for _, call := range p.callsOf(stopWorld) {
		p.add(&p.brief, call, stoppingWorld, fixed(running), fixed(waiting), p.current())
	}
	for _, call := range p.callsOf(startWorld) {
		p.add(&p.full, call, startingWorld, fixed(waiting), fixed(running), p.current(), p.stackOf(p.current(), nil)...)
	}
	return []*probe.Plan{p.plan(p.brief), p.plan(p.full)}, nil
}

// planner gathers the sites that record no stack, and those that do.
type planner struct {
	program     *symbols.Binary
	fields      gotable.Scheduler
	frames      int
	brief, full []probe.Site
}

// call is a call instruction, and the function that it is in.
type call struct {
	offset uint64
	from   string
}

func (p *planner) callsOf(function string) (calls []call) {
	entry := p.program.GoEntry(function)
	if entry == 0 {
		return nil
	}
	for _, caller := range p.program.Code().Callers(entry) {
		// A jump to the entry is the function's own, after its stack has grown.
		if offset, inFile := p.program.File.OffsetOf(caller.Address); inFile && caller.Kind == code.Call {
			calls = append(calls, call{offset, p.program.CodeName(caller.In.Entry)})
		}
	}
	return calls
}

func (p *planner) addChange(at call) {
	goroutine, from, to := p.argument(0), p.argument(1), p.argument(2)
	switch {
	case slices.Contains(ignored, at.from):
	case slices.Contains(stackless, at.from):
		p.add(&p.brief, at, ordinary, from, to, goroutine)
	case slices.Contains(yielders, at.from):
		p.add(&p.full, at, yielding, from, to, goroutine, p.stackOf(goroutine, nil)...)
	case at.from == park || slices.Contains(pollers, at.from):
		p.add(&p.full, at, ordinary, from, to, goroutine, p.stackOf(goroutine, nil)...)
	default:
		waker := p.current().LoadAt(p.fields.ID)
		p.add(&p.full, at, ordinary, from, to, goroutine, p.stackOf(goroutine, waker)...)
	}
}

func (p *planner) add(sites *[]probe.Site, at call, s step, from, to, goroutine *probe.Operand, more ...probe.Fetch) {
	const statusSize = 4
	values := []probe.Fetch{
		stepAt:      word(probe.Constant(int64(s))),
		fromAt:      {Value: from, Type: probe.Type{Size: statusSize}},
		toAt:        {Value: to, Type: probe.Type{Size: statusSize}},
		goroutineAt: word(goroutine.LoadAt(p.fields.ID)),
	}
	*sites = append(*sites, probe.Site{Offset: at.offset, Role: probe.Hit, Args: append(values, more...)})
}

// stackOf returns the values from wakerAt on. Go code always keeps frame pointers.
func (p *planner) stackOf(goroutine, waker *probe.Operand) []probe.Fetch {
	const returnAddressAt = 8 // after the caller's frame pointer
	values := []probe.Fetch{word(waker), word(goroutine.LoadAt(p.fields.SavedPC))}
	frame := goroutine.LoadAt(p.fields.SavedFramePointer)
	for range p.frames - 1 {
		address := frame.LoadAt(returnAddressAt)
		if p.frames == ftraceFrames && loadsIn(address) > ftraceFrames {
			address = probe.Constant(1) // which is in no code, so the stack counts as cut short
		}
		values, frame = append(values, word(address)), frame.LoadAt(0)
	}
	return values
}

func (p *planner) argument(n int) *probe.Operand {
	return probe.InRegister(probe.Register(abi.Go(p.program.File.Arch).Arguments[n]))
}

// current is the record of the goroutine that the thread runs, or null. The scheduler's code
// runs as a goroutine of its own, which leads there by way of the thread.
func (p *planner) current() *probe.Operand {
	own := probe.InRegister(probe.Register(abi.Goroutine(p.program.File.Arch)))
	return own.LoadAt(p.fields.Thread).LoadAt(p.fields.Current)
}

func (p *planner) plan(sites []probe.Site) *probe.Plan {
	plan := &probe.Plan{Arch: p.program.File.Arch, Sites: sites}
	for i := range sites[0].Args {
		plan.Labels = append(plan.Labels, "v"+strconv.Itoa(i))
	}
	return plan
}

func loadsIn(o *probe.Operand) (n int) {
	for ; o.Op == probe.OpLoad; o = o.Of {
		n++
	}
	return n
}

func fixed(s status) *probe.Operand { return probe.Constant(int64(s)) }

func word(o *probe.Operand) probe.Fetch { return probe.Fetch{Value: o, Type: probe.Type{Size: 8}} }
