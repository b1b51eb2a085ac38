// Package memory keeps a script within the machine's memory. Go cannot recover
// from running out of it, so the script must be stopped before that.
package memory

import (
	"context"
	"math"
	"os"
	"path"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Budget returns the bytes that this process may hold: three quarters of the
// machine's memory, or of its cgroup's limit if that is less.
var Budget = sync.OnceValue(func() int64 {
	available := cgroupLimit()
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		available = min(available, int64(info.Totalram)*int64(info.Unit))
	}
	return available / 4 * 3
})

// cgroupLimit returns the lowest limit of this process's cgroup and those above it.
func cgroupLimit() int64 {
	lowest := int64(math.MaxInt64)
	groups, _ := os.ReadFile("/proc/self/cgroup") // without it there is no limit to find
	_, own, _ := strings.Cut(string(groups), "0::")
	for group := path.Join("/", strings.TrimSpace(own)); ; group = path.Dir(group) {
		text, _ := os.ReadFile(path.Join("/sys/fs/cgroup", group, "memory.max"))
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			lowest = min(lowest, limit)
		}
		if group == "/" {
			return lowest
		}
	}
}

// AwaitExcess returns true as soon as the process holds more than limit bytes,
// or false when ctx ends.
func AwaitExcess(ctx context.Context, limit int64) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(timeToFill(limit - allocated())):
		}
		if allocated() <= limit {
			continue
		}
		runtime.GC() // much of it may be garbage
		if allocated() > limit {
			return true
		}
	}
}

// timeToFill is the least time in which so many bytes can be taken. With much room
// left, the process need seldom wake to look.
func timeToFill(room int64) time.Duration {
	const fastestPerMillisecond, shortest, longest = 8 << 20, 50, 60_000
	return time.Duration(min(max(room/fastestPerMillisecond, shortest), longest)) * time.Millisecond
}

func allocated() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
