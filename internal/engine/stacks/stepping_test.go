package stacks

import (
	"errors"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"probesh/internal/binary/symbols"
	"probesh/internal/kernel/procfs"
	"probesh/internal/testrig"
	"probesh/internal/trace"
)

// steppedSource passes through stubs, the loader, the vDSO, a signal handler and frames of each kind.
const steppedSource = `
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#define KEEP __attribute__((noinline))
volatile int sink = 40;
KEEP void leaf(volatile char *p) { sink += *p; }
KEEP void handler(int number) { leaf(""); sink++; }
KEEP void aligned(int n) { _Alignas(64) volatile char a[64]; volatile char b[n]; a[0] = b[0] = 0; leaf(a); leaf(b); }
KEEP void library(void) {
    struct timespec now;
    char text[32];
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now); // for other clocks, the vDSO starts again if a tick passes
    snprintf(text, sizeof text, "%d", sink);
    leaf(text);
    raise(SIGUSR1);
    sink++;
}
KEEP void outer(int n) { volatile char b[n]; b[0] = 0; aligned(n); library(); leaf(b); }
int main(void) { signal(SIGUSR1, handler); raise(SIGSTOP); outer(sink); raise(SIGUSR2); return 0; }
`

// stepper runs a program one instruction at a time.
type stepper struct {
	t        *testing.T
	pid      int32
	mappings []procfs.Mapping
}

func (s *stepper) MappingAt(addr uint64) (Mapping, bool) {
	for _, m := range s.mappings {
		if m.Executable && m.Start <= addr && addr < m.End {
			return Mapping{Start: m.Start, End: m.End, Offset: m.Offset, Path: m.Path, Inode: m.File.Inode}, true
		}
	}
	return Mapping{}, false
}

func (*stepper) DumpPath() string { return "" }

func (*stepper) ReturnAddress(uint64) (uint64, bool) { return 0, false }

// await returns the signal that the program has stopped for, if that is its own.
func (s *stepper) await() syscall.Signal {
	var status syscall.WaitStatus
	_, err := syscall.Wait4(int(s.pid), &status, 0, nil)
	if testrig.Must(s.t, err); !status.Stopped() {
		s.t.Fatalf("the program has ended: %v", status)
	}
	if status.StopSignal() == syscall.SIGSTOP || status.StopSignal() == syscall.SIGTRAP {
		return 0
	}
	return status.StopSignal()
}

func (s *stepper) resume(request int, signal syscall.Signal) syscall.Signal {
	_, _, errno := syscall.Syscall6(syscall.SYS_PTRACE, uintptr(request), uintptr(s.pid), 0, uintptr(signal), 0, 0)
	if errno != 0 {
		s.t.Fatal(errno)
	}
	return s.await()
}

// everyStack returns the stack at each instruction between the two times that a program stops itself.
func everyStack(t *testing.T, program string) (stacks []trace.Stack) {
	runtime.LockOSThread() // only the thread that starts a program may step it
	defer runtime.UnlockOSThread()
	command := exec.Command(program)
	command.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	testrig.Must(t, command.Start())
	defer func() { _ = errors.Join(command.Process.Kill(), command.Wait()) }()
	s := &stepper{t: t, pid: int32(command.Process.Pid)}
	s.await()
	s.resume(syscall.PTRACE_CONT, 0)
	var err error
	s.mappings, err = procfs.Mappings(s.pid)
	testrig.Must(t, err)
	memory, err := procfs.OpenMemory(s.pid)
	testrig.Must(t, err)
	defer memory.Close()

	u, top := New(symbols.NewLibrary(symbols.Options{})), make([]byte, 32<<10)
	for signal := syscall.Signal(0); signal != syscall.SIGUSR2; signal = s.resume(syscall.PTRACE_SINGLESTEP, signal) {
		var registers syscall.PtraceRegs
		testrig.Must(t, syscall.PtraceGetRegs(int(s.pid), &registers))
		sample := Sample{PC: registers.PC(), Registers: unwindRegisters(&registers)}
		n, _ := memory.ReadAt(top, int64(sample.Registers[0])) // up to the stack's end
		sample.Stack = top[:n]
		u.Unwind(sample, Process{AddressSpace: s, PID: s.pid, Layout: s, Complete: true})
		stacks = append(stacks, u.Shared().Named())
	}
	return stacks
}

func TestTheStackIsWholeAtEveryInstruction(t *testing.T) {
	for _, build := range []string{"gcc -O2", "clang -O2 -fuse-ld=lld -Wl,-z,now", "musl-gcc -O2"} {
		words := strings.Fields(build)
		fixture := testrig.Fixture{Compiler: words[0], Flags: words[1:], Sources: map[string]string{"a.c": steppedSource}}
		program := testrig.Compile(t, fixture)
		seen, wrong := map[string]bool{}, 0
		for _, stack := range everyStack(t, program) {
			var all, own []string
			for _, frame := range stack.Frames {
				all, seen[path.Base(frame.File)] = append(all, frame.Label()), true
				if frame.File == program && !strings.Contains(frame.Label(), "@") && frame.Function != "" {
					own, seen[frame.Function] = append(own, frame.Function), true
				}
			}
			if stack.Truncated || !isTrueChain(own) {
				if wrong++; wrong < 10 {
					t.Errorf("%s: the stack at %#x is %v, truncated %v", build, stack.Frames[0].Offset, all, stack.Truncated)
				}
			}
		}
		if !seen["handler"] || !seen[procfs.VDSO] {
			t.Errorf("%s: the steps went only through %v", build, seen)
		}
	}
}

func isTrueChain(functions []string) bool {
	callers := map[string][]string{
		"leaf": {"handler", "aligned", "library", "outer"}, "handler": {"library"}, "aligned": {"outer"},
		"library": {"outer"}, "outer": {"main"}, "main": {"_start", "_start_c"}, "_start_c": {"_start"},
	}
	for i := 1; i < len(functions); i++ {
		if !slices.Contains(callers[functions[i-1]], functions[i]) {
			return false
		}
	}
	return slices.Contains(functions, "main")
}
