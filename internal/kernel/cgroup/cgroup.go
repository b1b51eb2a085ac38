// Package cgroup finds out when a process has used up the CPU time that its cgroups allow it.
package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"probesh/internal/kernel/procfs"
)

// Mount is the hierarchy that has the controller of CPU time.
type Mount struct {
	// root is the cgroup that is mounted at point.
	root, point string
	isUnified   bool
}

// FindMount looks among this process's mounts.
func FindMount() (Mount, bool) {
	text, _ := os.ReadFile("/proc/self/mountinfo")
	return parseMounts(string(text))
}

func parseMounts(text string) (mount Mount, found bool) {
	for line := range strings.Lines(text) {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Fields(before), strings.Fields(after)
		switch {
		case len(place) < 5 || len(kind) < 3:
		case kind[0] == "cgroup" && hasCPU(kind[2]):
			return Mount{root: place[3], point: place[4]}, true
		case kind[0] == "cgroup2" && !found:
			mount, found = Mount{root: place[3], point: place[4], isUnified: true}, true
		}
	}
	return mount, found
}

func hasCPU(controllers string) bool { return slices.Contains(strings.Split(controllers, ","), "cpu") }

// FolderOf returns that of a process's cgroup, if it is under the mount.
func (m Mount) FolderOf(pid int32) (string, bool) {
	text, _ := os.ReadFile(procfs.Path(pid, "cgroup"))
	return m.folderIn(string(text))
}

func (m Mount) folderIn(text string) (string, bool) {
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 || m.isUnified != (fields[1] == "") || !m.isUnified && !hasCPU(fields[1]) {
			continue
		}
		below, err := filepath.Rel(m.root, fields[2])
		return filepath.Join(m.point, below), err == nil && filepath.IsLocal(below) && !strings.HasPrefix(fields[2], "/..")
	}
	return "", false
}

// Quota is a cgroup that limits its processes' CPU time.
type Quota struct {
	Folder string
	// Period is how often the allowance is renewed, and so the longest that a throttling lasts.
	Period time.Duration
}

// QuotasOver lists those that bind a cgroup: its own, and those of the cgroups above it.
func (m Mount) QuotasOver(folder string) (quotas []Quota) {
	for ; strings.HasPrefix(folder, m.point); folder = filepath.Dir(folder) {
		var limit, period int64
		if m.isUnified {
			first, second, _ := strings.Cut(read(folder, "cpu.max"), " ")
			limit, period = number(first), number(second)
		} else {
			limit, period = number(read(folder, "cpu.cfs_quota_us")), number(read(folder, "cpu.cfs_period_us"))
		}
		if limit > 0 {
			quotas = append(quotas, Quota{folder, time.Duration(period) * time.Microsecond})
		}
		if folder == m.point {
			break
		}
	}
	return quotas
}

// Throttled returns how long the cgroup has been held back, on all CPUs together. The
// kernel adds each throttling as it ends.
func (q Quota) Throttled() time.Duration {
	for line := range strings.Lines(read(q.Folder, "cpu.stat")) {
		switch name, value, _ := strings.Cut(line, " "); name {
		case "throttled_usec":
			return time.Duration(number(value)) * time.Microsecond
		case "throttled_time":
			return time.Duration(number(value))
		}
	}
	return 0
}

func read(folder, name string) string {
	text, _ := os.ReadFile(filepath.Join(folder, name))
	return string(text)
}

// number gives 0 for anything else, such as "max".
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}
