package collect

import (
	"probesh/internal/engine/calls"
	"probesh/internal/engine/stacks"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// Site is what the hits of one breakpoint mean.
type Site struct {
	Probe calls.Key
	calls.Rule
	// Silent hits make no event. They only end a call, or tell its caller.
	Silent bool
	// Keepable says that its source is the one that keep() moves probes to; see Intake.SetMoving.
	Keepable bool
	// Held says that the kernel counts the probe's calls, and holds each entry until it has judged
	// the call. So an entry comes long after its time, and may come twice.
	Held bool
}

// Hit is a record, decoded. Take keeps no reference to any part of it.
type Hit struct {
	Site   *Site
	Thread *Thread
	Time   int64
	CPU    uint16
	// Task is the goroutine, and Frame the frame address, as probe.Frame defines
	// them. Caller is the return address. Each is 0 if it was not recorded.
	Task, Frame, Caller uint64
	Values              []trace.Value
	// Sample is nil unless the site records a stack.
	Sample *stacks.Sample
	// For the entry of a Held site: Abandoned says that another call has entered its frame, and
	// Typical that it is to be stored however fast it is.
	Abandoned, Typical bool

	// callee is where a call through a pointer went, once Take has named that.
	callee trace.Value
}

// ExpectStacks must be called before any Hit with a Sample.
func (in *Intake) ExpectStacks() { in.wantCallers = true }

// Take stores a hit as an event, if it is one.
func (in *Intake) Take(hit *Hit) {
	site, thread := hit.Site, hit.Thread
	p := in.probes.Get(site.Probe)
	if p == nil {
		p = in.probes.Get(in.extended[site.Probe])
	}
	if p == nil {
		in.charge(hit, nil)
		in.taps[site.Probe].tell(in, hit)
		return
	}
	if p.removed || thread.isGate {
		return
	}
	if thread.isLeftOut && !p.everywhere || p.moved != nil && !p.changeOver(hit) {
		return
	}
	if site.Held && in.isHeldAlready(hit, p) {
		return
	}
	in.charge(hit, p)
	if site.NeedsOpenCalls() && !in.admit(hit, p) {
		return
	}
	p.clock.note(site.Role, hit.Time)
	if in.wantCallers && site.Role != probe.Return && hit.Caller != 0 {
		thread.noteCaller(hit.Frame, hit.Caller)
	}
	if p.finish.CalleeHelpers > 0 && site.Role == probe.Entry && len(hit.Values) > 0 {
		hit.callee = in.nameCallee(hit, p)
	}
	if p.slow != nil {
		in.takeIfSlow(hit, p)
	} else {
		in.keep(hit, p)
	}
}

// keep makes an event of a real entry, return or hit.
func (in *Intake) keep(hit *Hit, p *probeState) {
	p.tap.tell(in, hit)
	switch {
	case hit.Site.Silent, p.removed:
	case p.info.CountOnly:
		in.AddCalls(p.key, 1)
	case in.IsFull():
		in.drop(hit)
	case hit.Sample != nil:
		in.storeWithStack(hit, p)
	case len(hit.Values) > 0:
		in.store(hit, p, 0)
	default:
		in.addToBurst(hit, p)
	}
}

func callOf(hit *Hit, key calls.Key) calls.ID {
	id := calls.ID{Probe: key, Owner: hit.Thread.tid, Task: hit.Task, Frame: hit.Frame}
	id.Image = hit.Thread.Image.Serial
	if hit.Task != 0 || hit.Frame != 0 {
		id.Owner = hit.Thread.Image.PID
	}
	return id
}

// drop counts an event that came after the window had reached its limit.
func (in *Intake) drop(hit *Hit) {
	in.dropped++
	if in.dropped == 1 {
		in.fullAt = hit.Time
		limit := in.limit
		in.Unlocked(hit.Time, func() { in.onFull(limit) })
	}
}

func (in *Intake) storeWithStack(hit *Hit, p *probeState) {
	stack := in.Unwind(hit.Thread, hit.Sample, hit.Time)
	if !p.removed {
		in.store(hit, p, stack)
	}
}

// Unwind stores the stack of a sample that a thread gave at a time. It lets go of the lock
// meanwhile, since unwinding reads files.
func (in *Intake) Unwind(thread *Thread, sample *stacks.Sample, time int64) trace.StackID {
	in.tellPreferred()
	process := in.space.enter(thread)
	sample.Time = time
	in.Unlocked(time, func() { in.unwinder.Unwind(*sample, process) })
	if in.unwinder.RanOut() {
		in.Notice(CutStack)
	}
	in.lookUp(thread)
	return in.unwinder.StoreIn(in.builder)
}

func (in *Intake) tellPreferred() {
	for _, binary := range in.preferred {
		in.unwinder.Prefer(binary)
	}
	in.unwinder.AddDebugPlaces(in.debugPlaces)
	in.preferred, in.debugPlaces = nil, nil
}

func (in *Intake) store(hit *Hit, p *probeState, stack trace.StackID) {
	in.storeBurst()
	r := in.recordOf(hit, p, stack)
	in.builder.Append(r)
	p.count(r.Kind)
}

// recordOf is good until the next call.
func (in *Intake) recordOf(hit *Hit, p *probeState, stack trace.StackID) *trace.Record {
	r := &in.record
	r.Time, r.CPU, r.Thread = hit.Time, hit.CPU, hit.Thread.idIn(in, hit.Task, p)
	r.Probe, r.Kind = p.id, kindOf(hit.Site.Role)
	r.Frame, r.Values, r.Stack = hit.Frame, in.finish(p, hit.Site.Role, hit.Values), stack
	if p.finish.CalleeHelpers > 0 && r.Kind == trace.Entry {
		r.Values = r.Values[:len(p.info.Labels)]
		if hit.callee.Kind() != trace.None {
			r.Values = append(r.Values, hit.callee)
		}
	}
	return r
}

func (in *Intake) addToBurst(hit *Hit, p *probeState) {
	burst := &in.burst
	thread, kind := hit.Thread.idIn(in, hit.Task, p), kindOf(hit.Site.Role)
	p.count(kind)
	if burst.Thread == thread && burst.CPU == hit.CPU && burst.Add(hit.Time, hit.Frame, p.id, kind) {
		return
	}
	in.storeBurst()
	burst.Thread, burst.CPU = thread, hit.CPU
	burst.Add(hit.Time, hit.Frame, p.id, kind)
}

func (in *Intake) storeBurst() { in.builder.AppendBurst(&in.burst) }

func (p *probeState) count(kind trace.Kind) {
	p.events++
	if kind != trace.Return {
		p.calls++
	}
}

func kindOf(role probe.Role) trace.Kind {
	switch role {
	case probe.Entry:
		return trace.Entry
	case probe.Return:
		return trace.Return
	}
	return trace.Hit
}
