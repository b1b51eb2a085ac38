package causes

import (
	"cmp"
	"slices"
	"strings"

	"probesh/internal/trace"
)

// What a thread was doing in the kernel is read from the names in its kernel stack.

// sign is some beginnings of kernel functions' names, and what one of them on a stack means.
type sign struct {
	reason   Reason
	prefixes []string
}

var (
	pageFaultSigns = strings.Fields(`asm_exc_page_fault exc_page_fault do_user_addr_fault do_page_fault do_mem_abort`)
	syscallSigns   = strings.Fields(`entry_SYSCALL entry_SYSENTER do_syscall_64 do_fast_syscall do_int80
		el0_svc do_el0_svc`)
	// An interrupt's work is done as it ends, on the stack of whoever was running.
	interruptSigns = strings.Fields(`irq_exit __irq_exit_rcu asm_sysvec_ asm_common_interrupt el0_interrupt el1_interrupt`)
	stopSigns      = strings.Fields(`do_signal_stop ptrace_stop do_freezer_trap __refrigerator`)
)

// runningSigns and blockedSigns are tried in order.
var runningSigns = []sign{{Interrupt, interruptSigns}, {Syscall, syscallSigns}, {PageFault, pageFaultSigns}}

var blockedSigns = []sign{
	{GPU, strings.Fields(`dma_fence_ dma_resv_ drm_ sync_file_ kgsl_ msm_ioctl i915_ amdgpu_ panfrost_ panthor_ kbase_`)},
	{PageFault, pageFaultSigns},
	{Futex, strings.Fields(`futex_ __futex_ do_futex`)},
	{Sleep, strings.Fields(`do_nanosleep hrtimer_nanosleep common_nsleep alarm_timer_nsleep`)},
	{Poll, strings.Fields(`ep_poll do_epoll_ do_sys_poll do_poll do_select core_sys_select`)},
	{Disk, strings.Fields(`io_schedule blk_ __blk_ blkdev_ submit_bio folio_wait wait_on_page __folio_lock jbd2_ xlog_
		balance_dirty_pages wait_for_completion_io vfs_fsync do_fsync ext4_ xfs_ btrfs_ f2fs_ iomap_ __iomap_ filemap_
		wb_wait sync_inodes`)},
	{Pipe, strings.Fields(`pipe_read pipe_write pipe_wait anon_pipe_ fifo_`)},
	{Socket, strings.Fields(`sock_ __sock_ ____sys_ unix_ tcp_ udp_ inet_ inet6_ sk_wait sk_stream_wait __skb_wait
		__sys_recv __sys_send __sys_accept __sys_connect do_accept`)},
}

func has(kernel, prefixes []string) bool {
	return slices.ContainsFunc(kernel, func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

func reasonIn(kernel []string, signs []sign, otherwise Reason) Reason {
	for _, s := range signs {
		if has(kernel, s.prefixes) {
			return s.reason
		}
	}
	return otherwise
}

// runningReason takes any other way into the kernel, such as a probe's breakpoint, for an interrupt.
func runningReason(kernel []string) Reason {
	if len(kernel) == 0 {
		return Code
	}
	return reasonIn(kernel, runningSigns, Interrupt)
}

// librarySigns are the C library's functions that wait in only one way, without their leading underscores.
var librarySigns = []sign{
	{Futex, strings.Fields(`futex_ lll_lock_wait pthread_mutex_ pthread_cond_ pthread_rwlock_ pthread_barrier_wait
		pthread_join pthread_clockjoin sem_wait sem_timedwait sem_clockwait runtime.futex`)},
	{Sleep, strings.Fields(`clock_nanosleep nanosleep usleep sleep runtime.usleep`)},
	{Poll, strings.Fields(`poll ppoll select pselect epoll_`)},
	{Socket, strings.Fields(`accept connect recv sendmsg sendto`)},
	{Disk, strings.Fields(`fsync fdatasync`)},
}

// waitReason says why a thread or a goroutine is blocked. It goes by the innermost functions where there
// is no kernel stack: a parked goroutine has none, and on a busy machine not every wait's is copied.
func waitReason(kernel []string, lines []trace.Line) Reason {
	if len(kernel) > 0 || len(lines) == 0 {
		return reasonIn(kernel, blockedSigns, Other)
	}
	isParked := lines[0].Function == "runtime.gopark"
	for _, line := range lines {
		reason := Other
		if isParked {
			reason = reasonIn([]string{line.Function}, parkedSigns, Other)
		} else if line.IsSystem() {
			reason = reasonIn([]string{strings.TrimLeft(line.Function, "_")}, librarySigns, Other)
		}
		if reason != Other || !line.IsSystem() {
			return reason
		}
	}
	return Other
}

// SyscallIn names the system call that a kernel stack is in, or returns "".
func SyscallIn(kernel []string) string {
	// The function with the call's own name may have jumped to the one that does the work.
	prefixes := []string{"__x64_sys_", "__arm64_sys_", "__se_sys_", "__do_sys_", "ksys_", "__sys_"}
	for _, function := range slices.Backward(kernel) {
		for _, prefix := range prefixes {
			if name, found := strings.CutPrefix(function, prefix); found {
				return strings.TrimSuffix(name, "_pgoff")
			}
		}
	}
	return ""
}

// Describe returns the state of a stretch, and the reason for it as far as the stretch itself tells.
func Describe(line *trace.Timeline, s *trace.Stretch) (State, Reason) {
	switch s.State {
	case trace.Running:
		return Running, Code
	case trace.Woken:
		return Runnable, Woken
	case trace.Throttled:
		return Runnable, Throttled
	case trace.Blocked:
		place := cmp.Or(line.PlaceOf(s), &trace.Place{})
		if len(place.Kernel) == 0 && place.Stack != nil {
			return Blocked, waitReason(nil, place.Stack.Lines())
		}
		return Blocked, waitReason(place.Kernel, nil)
	case trace.Halted:
		return Blocked, GC
	}
	return Runnable, Preempted
}
