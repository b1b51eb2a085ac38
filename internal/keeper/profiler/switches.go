package profiler

import (
	"golang.org/x/sys/unix"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/perf"
)

// takeLeaving takes the sample of a thread that is about to leave a CPU.
func (r *recording) takeLeaving(cpu uint16, s *perf.Sample) {
	if s.TID > 0 {
		t := r.thread(s.PID, s.TID)
		r.fewRegisters.read(&t.registers, s.Registers)
		t.hasHadProgram = t.hasHadProgram || s.HasProgram
		t.top = append(t.top[:0], s.Stack...)
	}
	if t := r.tracepoints; r.switchesByTracepoint() && len(s.Raw) >= t.switchSize {
		// The state's lowest byte has a bit for each kind of wait.
		change := record.Record{Time: s.Time, CPU: cpu, TID: s.TID, Other: int32(le.Uint32(s.Raw[t.nextAt:]))}
		r.takeSwitch(&change, s.PID, s.Raw[t.stateAt] == 0)
	}
}

// takeSwitchRecord takes one of perf's two records of a switch. The second usually says nothing new.
func (r *recording) takeSwitchRecord(c *cursor) {
	const otherAt, ownAt = perf.HeaderSize, perf.HeaderSize + 8
	threadAt := func(at int) int32 {
		tid := int32(le.Uint32(c.record[at+4:]))
		if tid == 0 && r.localIDs != nil { // which cannot be told from the idle thread
			return record.Stranger
		}
		return tid
	}
	change := record.Record{Time: c.time, CPU: c.cpu, TID: threadAt(ownAt), Other: threadAt(otherAt)}
	flags := le.Uint16(c.record[4:])
	if flags&unix.PERF_RECORD_MISC_SWITCH_OUT == 0 {
		if change.TID == r.cpus[c.cpu].current {
			return
		}
		change.TID, change.Other = record.Stranger, change.TID
	}
	r.takeSwitch(&change, int32(le.Uint32(c.record[ownAt:])), flags&unix.PERF_RECORD_MISC_SWITCH_OUT_PREEMPT != 0)
}

// takeSwitch completes the record of a switch, and sends it. pid is that of the thread that leaves.
func (r *recording) takeSwitch(change *record.Record, pid int32, isPreempted bool) {
	if next := r.byID[change.Other]; next != nil {
		r.endPause(next, change.Time)
	}
	cpu := &r.cpus[change.CPU]
	cpu.current, change.Kind = change.Other, record.Switch
	if isPreempted {
		change.Flags = record.Preempted
	}
	if change.TID <= 0 {
		r.out.add(change)
		return
	}
	t := r.thread(pid, change.TID)
	change.Value = spotOf(&t.registers)
	r.out.add(change)
	r.beginPause(t, change.Time, cpu)
}
