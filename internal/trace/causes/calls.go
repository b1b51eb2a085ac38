package causes

import (
	"cmp"
	"maps"
	"slices"

	"probesh/internal/trace"
)

// Calls is a series of calls or stalls. trace.Spans is one.
type Calls interface {
	Len() int
	Duration(i int) int64
	Extent(i int) (trace.Thread, trace.Interval)
}

// Of returns where a thread's time went, largest first. The causes add up to the interval.
func Of(p *trace.Profile, thread trace.Thread, during trace.Interval) []Cause {
	l := newLedger(p)
	l.add(thread, during)
	return l.causes()
}

// OfCalls is Of for many calls together.
func OfCalls(p *trace.Profile, calls Calls) []Cause {
	l := newLedger(p)
	for i := range calls.Len() {
		l.add(calls.Extent(i))
	}
	return l.causes()
}

// Core is the time that a call ran on one CPU. What the kernel does not tell is 0.
type Core struct {
	CPU           uint16
	NS            int64
	Capacity, MHz int32
}

// CoresOf lists the CPUs that a thread ran on, the most used first.
func CoresOf(p *trace.Profile, thread trace.Thread, during trace.Interval) []Core {
	cores, cycles := map[uint16]Core{}, map[uint16]float64{}
	for _, s := range p.TimelineOf(thread).StretchesIn(during) {
		if part := s.Clip(during); s.State == trace.Running && s.CPU != trace.NoCPU && part.Length() > 0 {
			speed := p.SpeedAt(s.CPU, part.From+part.Length()/2)
			cycles[s.CPU] += float64(speed.MHz) * float64(part.Length())
			ns := cores[s.CPU].NS + part.Length()
			cores[s.CPU] = Core{CPU: s.CPU, NS: ns, Capacity: speed.Capacity, MHz: int32(cycles[s.CPU]/float64(ns) + 0.5)}
		}
	}
	return slices.SortedFunc(maps.Values(cores), func(a, b Core) int {
		return cmp.Or(cmp.Compare(b.NS, a.NS), cmp.Compare(a.CPU, b.CPU))
	})
}

// SyscallOf returns a span's longest system call, if raw_syscalls were armed, or else goes by its causes.
func SyscallOf(s *trace.Span) (trace.Syscall, bool) {
	if longest, found := s.LongestSyscall(); found || s.Profile() == nil || s.Profile().Period == 0 {
		return longest, found
	}
	thread, during := s.Extent()
	return syscallAmong(Of(s.Profile(), thread, during))
}

// syscallAmong returns the system call that a call spent the most time in, if that had a
// real part in how long it took.
func syscallAmong(list []Cause) (trace.Syscall, bool) {
	const leastShare = 4 // a quarter
	spent, weights := map[string]int64{}, map[string]int64{}
	var own int64
	var longest string
	for i := range list {
		c := &list[i]
		if c.State == Runnable {
			continue
		}
		own += c.Weight()
		if name := SyscallIn(c.Kernel); name != "" && c.Reason != Interrupt {
			spent[name], weights[name] = spent[name]+c.NS, weights[name]+c.Weight()
			if weights[name] > weights[longest] {
				longest = name
			}
		}
	}
	return trace.Syscall{Name: longest, Duration: spent[longest]}, longest != "" && weights[longest]*leastShare >= own
}
