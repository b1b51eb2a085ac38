package sideband

import (
	"golang.org/x/sys/unix"

	"probesh/internal/kernel/clock"
)

// SwitchKind is what a Switch tells of.
type SwitchKind uint8

// The kinds of Switch.
const (
	SwitchIn  SwitchKind = iota // a thread got a CPU
	Preempted                   // it lost its CPU while it could still run
	Blocked                     // it gave up its CPU to wait
	// Complete is no switch. It says that none is missing from Time to Until.
	Complete
)

// Switch is a context switch.
type Switch struct {
	Kind        SwitchKind
	TID         int32
	Time, Until int64
}

// SwitchSize is the size of a Switch as Drain gives it: its kind, its time, and
// its thread or its Until.
const SwitchSize = 1 + 8 + 8

func appendSwitch(out []byte, kind SwitchKind, time, other int64) []byte {
	return le.AppendUint64(le.AppendUint64(append(out, byte(kind)), uint64(time)), uint64(other))
}

// DecodeSwitches appends the switches in data, as Switches.Drain gave it.
func DecodeSwitches(switches []Switch, data []byte) []Switch {
	for ; len(data) >= SwitchSize; data = data[SwitchSize:] {
		s, other := Switch{Kind: SwitchKind(data[0]), Time: int64(le.Uint64(data[1:]))}, int64(le.Uint64(data[9:]))
		switch s.Kind {
		case SwitchIn, Preempted, Blocked:
			s.TID = int32(other)
		case Complete:
			s.Until = other
		default:
			continue
		}
		switches = append(switches, s)
	}
	return switches
}

// Switches records every context switch of the machine. It has buffers of its own,
// so that a flood of switches cannot make the Band miss a process. It needs root.
type Switches struct {
	*cpus
	// since is the time from which nothing is missing, and nothing has been drained.
	since int64
	raw   []byte
}

// OpenSwitches starts recording on each CPU that is online.
func OpenSwitches() (*Switches, error) {
	all, err := openCPUs(unix.PERF_SAMPLE_TID, unix.PerfBitContextSwitch)
	if err != nil {
		return nil, err
	}
	return &Switches{cpus: all, since: clock.Now()}, nil
}

// Drain returns the switches since the last call, for DecodeSwitches. They come CPU
// by CPU, and the last says for how long they are complete.
func (s *Switches) Drain() (out []byte) {
	from := s.since
	until := clock.Now()
	s.since = until
	s.raw = s.drain(s.raw, func(records []byte) {
		latest := from
		for record, rest := split(records); record != nil; record, rest = split(rest) {
			if le.Uint32(record) == unix.PERF_RECORD_LOST {
				until, s.since = min(until, latest), clock.Now()
			} else {
				out, latest = appendPerfSwitch(out, record), timeOf(record)
			}
		}
	})
	return appendSwitch(out, Complete, from, until)
}

// appendPerfSwitch converts a record, which ends with its own thread and its time.
// The idle task's are of no use.
func appendPerfSwitch(out, record []byte) []byte {
	const tidSize = 4
	if le.Uint32(record) != unix.PERF_RECORD_SWITCH_CPU_WIDE || len(record) < headerSize+tidSize+timeSize {
		return out
	}
	tid := int32(le.Uint32(record[len(record)-timeSize-tidSize:]))
	if tid <= 0 {
		return out
	}
	kind, misc := SwitchIn, le.Uint16(record[4:])
	if misc&unix.PERF_RECORD_MISC_SWITCH_OUT_PREEMPT != 0 {
		kind = Preempted
	} else if misc&unix.PERF_RECORD_MISC_SWITCH_OUT != 0 {
		kind = Blocked
	}
	return appendSwitch(out, kind, timeOf(record), int64(tid))
}
