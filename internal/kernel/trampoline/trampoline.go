// Package trampoline finds out whether the kernel's return probes can get a
// sandboxed process killed.
//
// From Linux 6.11 on x86-64, a function with such a probe returns to a
// trampoline that makes the system call uretprobe. At first seccomp saw that
// call, and a filter that did not know it ended the process. Linux 6.14 lets it
// through, and so do some later releases of the versions before.
package trampoline

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const sysUretprobe = 335

// Kills reports whether seccomp sees the trampoline's system call on this
// machine, whose kernel has that release.
func Kills(release string) bool {
	if runtime.GOARCH != "amd64" || !mayKill(release) {
		return false
	}
	passes, err := passesSeccomp()
	return err != nil || !passes
}

func mayKill(release string) bool {
	var major, minor int
	_, err := fmt.Sscanf(release, "%d.%d", &major, &minor)
	return err == nil && major == 6 && minor >= 11 && minor < 14
}

// passesSeccomp makes the call in a child whose filter refuses it. If it reaches
// the kernel all the same, the child gets SIGILL for not being a trampoline.
func passesSeccomp() (bool, error) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: sysUretprobe, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	pid, errno := forkAndCall(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	if errno != 0 {
		return false, errno
	}
	var status unix.WaitStatus
	for {
		_, err := unix.Wait4(pid, &status, unix.WALL, nil)
		if !errors.Is(err, unix.EINTR) {
			return status.Signaled() && status.Signal() == unix.SIGILL, err
		}
	}
}

// forkAndCall returns only in the parent. The child has none of Go's other
// threads, so it may do nothing but make system calls.
//
//go:nosplit
//go:norace
func forkAndCall(filter *unix.SockFprog) (pid int, errno syscall.Errno) {
	const signalSetSize = 8
	var defaultAction [4]uint64 // a struct sigaction with SIG_DFL
	child, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, 0, 0, 0, 0, 0, 0)
	if child != 0 || errno != 0 {
		return int(child), errno
	}
	// A step that fails shows in how the child ends.
	action, program := unsafe.Pointer(&defaultAction), unsafe.Pointer(filter)
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGILL), uintptr(action), 0, signalSetSize, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0, 0, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0, 0)
	_, _, errno = syscall.RawSyscall6(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(program), 0, 0, 0)
	if errno == 0 {
		_, _, _ = syscall.RawSyscall6(sysUretprobe, 0, 0, 0, 0, 0, 0)
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
}
