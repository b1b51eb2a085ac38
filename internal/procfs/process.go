package procfs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Status is the little that every user may read of any process.
type Status struct {
	PID, Parent int32
	Comm        string
	// Started is in clock ticks since boot. With PID, it tells a process from
	// a later one that has the same number.
	Started uint64
	// Zombie says that it has exited, and has not been waited for.
	Zombie bool
}

// Thread is a thread of a Process.
type Thread struct {
	TID  int32
	Comm string
}

// Process is a living process, as far as the reader is allowed to see.
type Process struct {
	Status
	Threads []Thread
	// Code lists its executable mappings of files.
	Code []Mapping
}

func path(pid int32, name string) string { return "/proc/" + strconv.Itoa(int(pid)) + "/" + name }

// ReadStatus describes one process or thread.
func ReadStatus(pid int32) (Status, error) {
	text, err := os.ReadFile(path(pid, "stat"))
	if err != nil {
		return Status{}, err
	}
	return parseStatus(pid, string(text))
}

// parseStatus reads "12 (any ) text) S 1 …".
func parseStatus(pid int32, text string) (Status, error) {
	const stateField, parentField, threadsField, startedField = 0, 1, 17, 19
	open, closing := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[closing+1:])
	if open < 0 || closing < open || len(fields) <= startedField {
		return Status{}, fmt.Errorf("cannot make sense of %s", path(pid, "stat"))
	}
	parent, _ := strconv.ParseInt(fields[parentField], 10, 32)
	started, _ := strconv.ParseUint(fields[startedField], 10, 64)
	return Status{
		PID: pid, Parent: int32(parent), Comm: text[open+1 : closing], Started: started,
		Zombie: fields[stateField] == "Z" && fields[threadsField] == "1",
	}, nil
}

// HasArgument says whether a living process has arg on its command line.
func HasArgument(pid int32, arg string) bool {
	text, _ := os.ReadFile(path(pid, "cmdline"))
	return slices.Contains(strings.Split(string(text), "\x00"), arg)
}

// ProcessOf returns the process that a thread belongs to.
func ProcessOf(tid int32) (int32, bool) {
	text, _ := os.ReadFile(path(tid, "status"))
	_, rest, _ := strings.Cut(string(text), "\nTgid:")
	var pid int32
	_, err := fmt.Sscan(rest, &pid)
	return pid, err == nil
}

// Living lists every process that has not exited, by pid.
func Living() []Status {
	var all []Status
	for _, pid := range numbered("/proc") {
		if status, err := ReadStatus(pid); err == nil && !status.Zombie {
			all = append(all, status)
		}
	}
	return all
}

// Named lists the living processes with a command name, which the kernel cuts
// to 15 bytes.
func Named(name string) []int32 {
	const kept = 15
	var pids []int32
	for _, status := range Living() {
		if status.Comm == name[:min(len(name), kept)] {
			pids = append(pids, status.PID)
		}
	}
	return pids
}

// Family lists a living process and its descendants, parents first.
func Family(pid int32) []Status {
	var family []Status
	children := map[int32][]Status{}
	for _, status := range Living() {
		if status.PID == pid {
			family = append(family, status)
		} else {
			children[status.Parent] = append(children[status.Parent], status)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i].PID]...)
	}
	return family
}

// ThreadIDs lists a process's threads.
func ThreadIDs(pid int32) []int32 { return numbered(path(pid, "task")) }

// Describe adds the threads and the code of a process to its status.
func Describe(status Status) Process {
	process := Process{Status: status}
	for _, tid := range ThreadIDs(status.PID) {
		if comm, err := os.ReadFile(path(status.PID, fmt.Sprintf("task/%d/comm", tid))); err == nil {
			process.Threads = append(process.Threads, Thread{TID: tid, Comm: strings.TrimSuffix(string(comm), "\n")})
		}
	}
	mappings, _ := Mappings(status.PID)
	process.Code = slices.DeleteFunc(mappings, func(m Mapping) bool { return !m.Executable })
	return process
}

// OpenMemory opens a process's memory for reading.
func OpenMemory(pid int32) (*os.File, error) { return os.Open(path(pid, "mem")) }

// InInitialPIDNamespace says whether this process numbers threads as the
// kernel's trace records do.
func InInitialPIDNamespace() bool {
	const initialInode = 0xEFFFFFFC // fixed by the kernel
	var stat unix.Stat_t
	return unix.Stat("/proc/self/ns/pid", &stat) != nil || stat.Ino == initialInode
}

func numbered(dir string) []int32 {
	entries, _ := os.ReadDir(dir)
	var ids []int32
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 32); err == nil {
			ids = append(ids, int32(id))
		}
	}
	slices.Sort(ids)
	return ids
}
