package profiler

import (
	"slices"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/perf"
)

// A wake that comes from an interrupt is not the doing of the thread that happened to be running.
// The exception is a packet for this machine, which its sender delivers at once, as if in an
// interrupt. Only the kernel's stack tells the two apart, and that is not taken at every wake.

// sending is a thread, at one instruction, waking another by way of a packet.
type sending struct {
	from, to int32
	pc       uint64
}

func (r *recording) sendingOf(s *perf.Sample, registers *registerSet) sending {
	var own record.Registers
	registers.read(&own, s.Registers)
	return sending{from: s.TID, to: r.wokenBy(s), pc: own.PC}
}

// wokenBy returns the thread that a wake is for, or 0 if it has no id here.
func (r *recording) wokenBy(s *perf.Sample) int32 {
	tid := int32(le.Uint32(s.Raw[r.tracepoints.wokenAt:]))
	if r.localIDs != nil {
		return r.localIDs[tid]
	}
	return tid
}

func (r *recording) takeWakeStack(s *perf.Sample) {
	functions := r.namesOf(s.Callchain)
	key := r.sendingOf(s, &r.allRegisters)
	if slices.Contains(functions, "__dev_queue_xmit") && slices.Contains(functions, "process_backlog") {
		r.senders[key] = true
	} else {
		delete(r.senders, key)
	}
}

func (r *recording) takeWake(cpu uint16, s *perf.Sample) {
	wake := record.Record{Kind: record.Wake, Time: s.Time, CPU: cpu, TID: r.wokenBy(s), Other: max(s.TID, record.Nobody)}
	if wake.TID == 0 {
		return
	}
	// A thread of the kernel's own only passes on what a device or a timer has done.
	switch flags := s.Raw[r.tracepoints.flagsAt]; {
	case !r.runsProgram(s), flags&(inHardIRQ|inNMI) != 0, wake.Other == wake.TID:
		wake.Other = record.Nobody
	case flags&inSoftIRQ != 0 && !r.senders[r.sendingOf(s, &r.fewRegisters)]:
		wake.Other = record.Nobody
	}
	if t := r.byID[wake.TID]; t != nil {
		r.endPause(t, s.Time)
	}
	r.out.add(&wake)
}

// runsProgram reports whether a sample is of a program's thread. One that is ending has let go of
// its program by the time that it closes its files and wakes its parent.
func (r *recording) runsProgram(s *perf.Sample) bool {
	t := r.byID[s.TID]
	return s.HasProgram || r.family[s.PID] || t != nil && t.hasHadProgram
}
