package machine

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"probesh/internal/binary/jit"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
)

// NamesRequest asks what a process has added to a file in which it names the code that it generates.
type NamesRequest struct {
	PID    int32
	Format jit.Format
	// Path is the file's as the process knows it, or empty for the usual one in /tmp.
	Path string
	From jit.Cursor
}

// GeneratedNames implements Files.
func (l Local) GeneratedNames(r NamesRequest) (jit.Batch, error) {
	root, pid, lives := insideOf(r.PID)
	path := r.Path
	if path == "" {
		path = UsualNamesPath(r.Format, pid)
	}
	batch, err := jit.Read(root+path, r.Format, r.From, clock.Now())
	if _, gone := os.Stat(root); lives && gone != nil { // it has ended meanwhile
		return l.GeneratedNames(r)
	}
	// Once the process has ended, only this machine's root is left, which may have another file there.
	if !lives && r.From.Inode != 0 && batch.Next.Inode != r.From.Inode {
		r.From.Time = batch.Next.Time
		return jit.Batch{Next: r.From}, nil
	}
	return batch, err
}

// UsualNamesPath returns where a process that knows itself by a pid writes its names, unless it is told otherwise.
func UsualNamesPath(format jit.Format, pid int32) string {
	if format == jit.Dump {
		return fmt.Sprintf("/tmp/jit-%d.dump", pid)
	}
	return fmt.Sprintf("/tmp/perf-%d.map", pid)
}

// insideOf returns a process's root, and its pid in its own namespace.
func insideOf(pid int32) (root string, own int32, lives bool) {
	root = procfs.Root(pid)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	pids := strings.Fields(line) // from the outermost namespace to the innermost
	if _, err := os.Stat(root); err != nil || len(pids) == 0 {
		return "", pid, false
	}
	innermost, _ := strconv.ParseInt(pids[len(pids)-1], 10, 32)
	return root, int32(innermost), true
}
