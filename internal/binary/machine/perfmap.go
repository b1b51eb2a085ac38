package machine

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"probesh/internal/kernel/procfs"
)

// MaxPerfMapRead is the most that one call of PerfMap returns.
const MaxPerfMapRead = 1 << 20

// PerfMap implements Files.
func (Local) PerfMap(pid int32, offset int64) ([]byte, error) {
	// Anybody can put anything in /tmp: a link is not followed, and a FIFO not waited for.
	file, err := os.OpenFile(perfMapPath(pid), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.NewSectionReader(file, offset, MaxPerfMapRead))
}

// perfMapPath returns the file as the process names it: in its root, and by its
// pid in its own namespace. Once it has ended, only this machine's /tmp is left.
func perfMapPath(pid int32) string {
	root := procfs.Root(pid)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	pids := strings.Fields(line) // from the outermost namespace to the innermost
	if _, err := os.Stat(root); err != nil || len(pids) == 0 {
		return fmt.Sprintf("/tmp/perf-%d.map", pid)
	}
	return root + "/tmp/perf-" + pids[len(pids)-1] + ".map"
}
