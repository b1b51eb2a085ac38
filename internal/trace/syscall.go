package trace

import (
	"fmt"

	"github.com/elastic/go-seccomp-bpf/arch"
)

// The tracepoints at which every system call begins and ends, and the field of
// theirs that holds its number.
const (
	syscallEnter = "raw_syscalls:sys_enter"
	syscallExit  = "raw_syscalls:sys_exit"
	syscallField = "id"
)

// Syscall is a system call that a thread made.
type Syscall struct {
	Name     string
	Duration int64
}

// LongestSyscall returns the longest system call within the span, if there was
// one and the tracepoints of raw_syscalls were armed.
func (s *Span) LongestSyscall() (Syscall, bool) {
	longest, _ := s.store.syscallsIn(s.Events(All()).rows)
	if longest.end == 0 {
		return Syscall{}, false
	}
	number, _ := s.store.syscallNumber(longest.entry)
	return Syscall{syscallName(s.store.arch, number), s.store.duration(longest)}, true
}

// SyscallOf names the system call that an event begins or ends, if it is one of raw_syscalls.
func (t *Trace) SyscallOf(e *Event) (string, bool) {
	number := e.Arg(syscallField)
	if e.Probe.Function != syscallEnter && e.Probe.Function != syscallExit || number.kind == None {
		return "", false
	}
	return syscallName(t.store.arch, int(number.Int())), true
}

// syscallsIn finds the longest system call in some rows of one thread; its end is
// 0 if there is none. unfinished is the entry of a last one that has yet to end.
func (s *store) syscallsIn(rows []uint32) (longest pair, unfinished []uint32) {
	for i, row := range rows {
		switch s.probes[s.rows.source(int(row)).probe()].Function {
		case syscallEnter:
			unfinished = rows[i : i+1]
		case syscallExit:
			if len(unfinished) == 0 {
				continue
			}
			call := pair{unfinished[0], row}
			if isLonger := longest.end == 0 || s.duration(call) > s.duration(longest); isLonger && s.isOwn(call) {
				longest = call
			}
			unfinished = nil
		}
	}
	return longest, unfinished
}

// isOwn reports whether the program made a system call itself. On x86-64 the
// kernel's trampolines for probes make two more, which have no other use.
func (s *store) isOwn(call pair) bool {
	const uretprobe, uprobe = 335, 336
	number, known := s.syscallNumber(call.entry)
	return known && (s.arch != "amd64" || number != uretprobe && number != uprobe)
}

func (s *store) syscallNumber(row uint32) (int, bool) {
	number := new(s.event(int(row))).Arg(syscallField)
	return int(number.Int()), number.kind != None
}

func syscallName(architecture string, number int) string {
	// Given no name, GetInfo would answer for this machine.
	if info, err := arch.GetInfo(architecture); err == nil && architecture != "" && info.SyscallNumbers[number] != "" {
		return info.SyscallNumbers[number]
	}
	return fmt.Sprintf("syscall_%d", number)
}
