package profiler

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/clock"
)

// A long wait may have begun with no copy of its stack: before the recording, or while the copies
// were thinned. But a thread's stack does not change while it waits, so the keeper reads it itself.

// readStackless reads the stacks of some traced threads that are waiting. The next round sends
// each one whose wait it finds to have lasted until then.
func (r *recording) readStackless(now int64) {
	const most = 32
	read := 0
	for t := range r.stackless {
		if t.pausedAt != 0 && now-t.pausedAt < leastWait {
			continue
		}
		delete(r.stackless, t)
		if t.stack = r.readStack(t); t.stack != nil {
			r.held = append(r.held, t)
		}
		if read++; read == most {
			return
		}
	}
}

// readBystanders reads where some bystanders wait that have done so for long. It leaves their
// memory alone, so of their own stacks there is only the top.
func (r *recording) readBystanders(now int64) {
	const most, long = 16, int64(25 * time.Millisecond)
	if now-r.bystandersAt < long || !r.isThinning() {
		return
	}
	r.bystandersAt = now
	read := 0
	for _, t := range r.byID {
		if len(t.top) == 0 || t.pausedAt == 0 || now-t.pausedAt < long || t.stack != nil || t.endedAt != 0 {
			continue
		}
		t.stack = &stackCopy{tid: t.tid, registers: t.registers, memory: slices.Clone(t.top), functions: t.kernelStack()}
		t.stack.takenAt, r.held = clock.Now(), append(r.held, t)
		if read++; read == most {
			return
		}
	}
}

func (t *thread) read(file string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/%s", t.pid, t.tid, file))
	return string(text)
}

func (t *thread) kernelStack() []string { return parseKernelStack(t.read("stack")) }

func (r *recording) readStack(t *thread) *stackCopy {
	c := &stackCopy{tid: t.tid, registers: t.registers}
	if t.pausedAt == 0 {
		c.registers = parseSyscall(t.read("syscall"))
	}
	if c.registers.Known == 0 {
		return nil
	}
	c.memory = readMemory(t.tid, c.registers.General[stackPointer], r.stackBytes)
	c.functions = t.kernelStack()
	c.takenAt = clock.Now()
	return c
}

// parseSyscall reads the file that ends with the stack pointer and the program counter of a thread that waits.
func parseSyscall(text string) (registers record.Registers) {
	fields := strings.Fields(text)
	if len(fields) < 3 {
		return registers
	}
	sp, _ := strconv.ParseUint(fields[len(fields)-2], 0, 64)
	if registers.PC, _ = strconv.ParseUint(fields[len(fields)-1], 0, 64); sp != 0 {
		registers.General[stackPointer], registers.Known = sp, 1<<stackPointer
	}
	return registers
}

// readMemory reads whole pages, up to the first that cannot be read.
func readMemory(tid int32, from uint64, most int) []byte {
	size := uint64(most)
	if size > pageSize {
		size -= (from + size) % pageSize
	}
	memory := make([]byte, size)
	local := []unix.Iovec{{Base: &memory[0], Len: size}}
	n, _ := unix.ProcessVMReadv(int(tid), local, []unix.RemoteIovec{{Base: uintptr(from), Len: int(size)}}, 0)
	return memory[:max(n, 0)]
}

// parseKernelStack reads lines such as "[<0>] do_poll.constprop.0+0x1f/0x40".
func parseKernelStack(text string) (functions []string) {
	for line := range strings.Lines(text) {
		_, name, _ := strings.Cut(line, "] ")
		if end := strings.IndexAny(name, ".+"); end > 0 {
			functions = append(functions, name[:end])
		}
	}
	return functions
}
