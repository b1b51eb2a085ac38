package procfs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Status is the little that every user may read of any process. Its ids have
// the type that the kernel's records give them.
type Status struct {
	PID, Parent int32
	Comm        string
}

func statusOf(info Info) Status {
	return Status{int32(info.PID), int32(info.Parent), info.Comm}
}

// Thread is a thread of a Description.
type Thread struct {
	TID  int32
	Comm string
}

// Description is a living process, as far as the reader is allowed to see.
type Description struct {
	Status
	Threads []Thread
	// Code lists its executable mappings of files.
	Code []Mapping
}

func path(pid int32, name string) string { return "/proc/" + strconv.Itoa(int(pid)) + "/" + name }

// Path leads to an entry of /proc that tells of a process's memory or files, such as "exe".
// Once the first thread has exited, only the other threads have those.
func Path(pid int32, name string) string {
	if IsLeaderless(pid) {
		if tids := LivingThreads(pid); len(tids) > 0 {
			return path(tids[0], name)
		}
	}
	return path(pid, name)
}

// IsLeaderless says whether a process lives on after its first thread has exited.
func IsLeaderless(pid int32) bool {
	info, _ := Look(int(pid))
	return info.Leaderless
}

// NameOf returns the name of a thread, or "" if it is gone.
func NameOf(tid int32) string {
	info, _ := Look(int(tid))
	return info.Comm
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

// OwnerOf returns the real user of a process.
func OwnerOf(pid int) (uid int, known bool) {
	text, _ := os.ReadFile(path(int32(pid), "status"))
	_, rest, _ := strings.Cut(string(text), "\nUid:")
	_, err := fmt.Sscan(rest, &uid)
	return uid, err == nil
}

// Living lists every process that has not exited, by pid.
func Living() []Status {
	all, _ := All()
	var living []Status
	for _, info := range all {
		if !info.Ended {
			living = append(living, statusOf(info))
		}
	}
	slices.SortFunc(living, func(a, b Status) int { return int(a.PID - b.PID) })
	return living
}

// Named lists the living processes with a command name, which the kernel cuts
// to 15 bytes.
func Named(name string) []Status {
	const kept = 15
	return slices.DeleteFunc(Living(), func(status Status) bool { return status.Comm != name[:min(len(name), kept)] })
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
func ThreadIDs(pid int32) []int32 {
	entries, _ := os.ReadDir(path(pid, "task"))
	var tids []int32
	for _, entry := range entries {
		if tid, err := strconv.ParseInt(entry.Name(), 10, 32); err == nil {
			tids = append(tids, int32(tid))
		}
	}
	slices.Sort(tids)
	return tids
}

// RenameThreads names this process's threads, and so those that they start.
func RenameThreads(name string) {
	self := int32(os.Getpid())
	for _, tid := range ThreadIDs(self) {
		_ = os.WriteFile(path(self, fmt.Sprintf("task/%d/comm", tid)), []byte(name), 0) // it may have ended
	}
}

// LivingThreads is ThreadIDs without a first thread that has exited.
func LivingThreads(pid int32) []int32 {
	tids := ThreadIDs(pid)
	if len(tids) > 1 && IsLeaderless(pid) {
		return slices.DeleteFunc(tids, func(tid int32) bool { return tid == pid })
	}
	return tids
}

// Describe adds the threads and the code of a process to its status.
func Describe(status Status) Description {
	described := Description{Status: status}
	for _, tid := range LivingThreads(status.PID) {
		described.Threads = append(described.Threads, Thread{TID: tid, Comm: NameOf(tid)})
	}
	mappings, _ := Mappings(status.PID)
	described.Code = slices.DeleteFunc(mappings, func(m Mapping) bool { return !m.Executable })
	return described
}

// OpenMemory opens a process's memory for reading.
func OpenMemory(pid int32) (*os.File, error) { return os.Open(Path(pid, "mem")) }

// InInitialPIDNamespace says whether this process numbers threads as the
// kernel's trace records do.
func InInitialPIDNamespace() bool {
	const initialInode = 0xEFFFFFFC // fixed by the kernel
	var stat unix.Stat_t
	return unix.Stat("/proc/self/ns/pid", &stat) != nil || stat.Ino == initialInode
}
