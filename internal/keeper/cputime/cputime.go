// Package cputime counts the CPU time of the traced threads, which is what the cost of tracing
// is set against. The kernel's counters pass to children, and keep the time of those that end.
package cputime

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// maxCounters bounds the descriptors, of which each thread of an attached process takes one.
const maxCounters = 2048

// Meter is for one goroutine at a time.
type Meter struct {
	counters []int
	// ended has the time of the counters that have been closed.
	ended int64
	// incomplete says that some traced thread has no counter.
	incomplete     bool
	machineAtStart int64

	warming sync.WaitGroup
	own     int
}

// New returns a meter that counts nothing yet. The first counter of a machine makes the kernel wait
// some milliseconds, so one is opened now, in the background, to spare a launch that.
func New() *Meter {
	m := &Meter{machineAtStart: machineTime()}
	m.warming.Go(func() { m.own, _ = open(int32(os.Getpid()), unix.PerfBitDisabled) })
	return m
}

func open(tid int32, bits uint64) (fd int, err error) {
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK, Bits: bits}
	attr.Size = uint32(unsafe.Sizeof(attr))
	return unix.PerfEventOpen(&attr, int(tid), -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
}

// Add counts a running process from now on, or else a launch from its exec. With alone, the
// time of its children is left out.
func (m *Meter) Add(process wire.Process, alone bool) {
	const inheritThread = 1 << 35
	bits, pids := uint64(unix.PerfBitInherit), []int32{process.PID}
	switch {
	case !process.Family:
		bits |= unix.PerfBitDisabled | unix.PerfBitEnableOnExec
	case !alone:
		pids = nil
		for _, member := range procfs.Family(process.PID) {
			pids = append(pids, member.PID)
		}
	}
	if alone {
		bits |= inheritThread
	}
	for _, pid := range pids {
		for _, tid := range procfs.LivingThreads(pid) {
			m.count(tid, bits)
		}
	}
}

func (m *Meter) count(tid int32, bits uint64) {
	if len(m.counters) == maxCounters { // the oldest is most likely that of a run that is over
		m.ended += read(m.counters[0])
		_ = unix.Close(m.counters[0])
		m.counters = m.counters[1:]
	}
	fd, err := open(tid, bits)
	if err == nil {
		m.counters = append(m.counters, fd)
	} else if err != unix.ESRCH { //nolint:errorlint // a bare errno
		m.incomplete = true
	}
}

func read(counter int) int64 {
	var value [8]byte
	_, _ = unix.Read(counter, value[:]) // or it adds nothing
	return int64(binary.NativeEndian.Uint64(value[:]))
}

// Read returns the time so far.
func (m *Meter) Read(wire.None) (wire.CPUTime, error) {
	used := wire.CPUTime{Traced: m.ended, Machine: machineTime() - m.machineAtStart}
	for _, counter := range m.counters {
		used.Traced += read(counter)
	}
	if m.incomplete {
		used.Traced = 0
	}
	return used, nil
}

// machineTime returns how long all CPUs have run programs since the boot, or 0.
func machineTime() (ns int64) {
	const userNiceAndSystem, tick = 3, 10_000_000
	text, _ := os.ReadFile("/proc/stat")
	line, _, _ := strings.Cut(string(text), "\n")
	if fields := strings.Fields(line); len(fields) > userNiceAndSystem {
		for _, field := range fields[1:][:userNiceAndSystem] {
			ticks, _ := strconv.ParseInt(field, 10, 64)
			ns += ticks * tick
		}
	}
	return ns
}

// Close removes the counters.
func (m *Meter) Close() {
	m.warming.Wait()
	for _, counter := range append(m.counters, m.own) {
		_ = unix.Close(counter)
	}
}
