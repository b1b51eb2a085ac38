package calls

import (
	"cmp"

	"probesh/internal/probe"
)

// ID identifies a call in progress.
type ID struct {
	Probe Key
	// Owner is its process, in which a fiber or a goroutine may change threads. Without
	// a frame or a task to tell calls apart, it is its thread.
	Owner int32
	// Image tells the program from an earlier one with the same pid, whose calls never ended.
	Image       uint32
	Task, Frame uint64
}

// Thread is the one that hit a site.
type Thread interface {
	// InFile says whether an address is in the code of a file that its process has mapped.
	InFile(address uint64) bool
	// TID is the id of the thread.
	TID() int32
}

// Open holds the calls that have entered and not yet returned.
type Open map[ID]openCall

type openCall struct {
	// times is above 1 where tail calls have opened one frame several times.
	times int32
	// caller is the return address, or 0 if it is not known.
	caller uint64
	// pastLoop says that it cannot reach its entry again.
	pastLoop bool
	tid      int32
}

// Admit takes the next hit of a site, and says whether it is a real entry or
// return. caller is the return address there, or 0.
func (o Open) Admit(rule *Rule, id ID, caller uint64, thread Thread) bool {
	if rule.Forgets {
		delete(o, id)
	}
	if rule.Role == probe.Reset {
		o.leaveLoops(id, thread.TID())
		return false
	}
	call := o[id]
	if !rule.InCaller && call.isAbandoned(caller, thread) {
		call = openCall{}
	}
	if rule.Opens {
		return o.enter(rule, id, call, openCall{times: 1, caller: caller, tid: thread.TID()})
	}
	return o.leave(rule, id, call)
}

// leaveLoops applies a Reset site to the call in its frame or, if it has none, to all of a thread's.
func (o Open) leaveLoops(id ID, tid int32) {
	if id.Frame != 0 || id.Task != 0 {
		o.leaveLoop(id)
		return
	}
	for other, call := range o {
		if other.Probe == id.Probe && call.tid == tid {
			o.leaveLoop(other)
		}
	}
}

// leaveLoop keeps the call open, since it may yet return.
func (o Open) leaveLoop(id ID) {
	if call, isOpen := o[id]; isOpen {
		call.pastLoop = true
		o[id] = call
	}
}

func (o Open) enter(rule *Rule, id ID, call, fresh openCall) bool {
	if rule.Repeats && call.pastLoop {
		call = openCall{}
	}
	if rule.Repeats && call.times > 0 {
		return false
	}
	fresh.times, fresh.caller = call.times+1, cmp.Or(call.caller, fresh.caller)
	o[id] = fresh
	return true
}

func (o Open) leave(rule *Rule, id ID, call openCall) bool {
	if call.times > 1 {
		o[id] = openCall{times: call.times - 1, caller: call.caller}
		return true
	}
	delete(o, id)
	return call.times == 1 || !rule.OnlyOpen
}

// isAbandoned says whether the frame now has another caller: an exception or a
// longjmp has ended the call that was open there. An address outside any file
// shows nothing, as it may be the trampoline of a return probe.
func (c openCall) isAbandoned(caller uint64, thread Thread) bool {
	if c.caller == caller || c.caller == 0 || caller == 0 {
		return false
	}
	return thread.InFile(c.caller) && thread.InFile(caller)
}
