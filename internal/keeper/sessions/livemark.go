package sessions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// A session on BPF has nothing in tracefs to be found by. So each keeper holds a
// live mark: an empty file in memory that is named after its session, and that ends with it.

// NewLiveMark makes one.
func NewLiveMark(id ID) (*os.File, error) {
	fd, err := unix.MemfdCreate(id.group(), unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot name the session: memfd_create: %w", err)
	}
	return os.NewFile(uintptr(fd), id.group()), nil
}

// livingSessions lists the sessions of the living keepers.
func livingSessions() (ids []ID) {
	for _, process := range procfs.Living() {
		if !procfs.HasArgument(process.PID, wire.KeeperArg) {
			continue
		}
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", process.PID))
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor) // the keeper may have ended since
			name := strings.TrimSuffix(strings.TrimPrefix(target, "/memfd:"), " (deleted)")
			if id, ok := sessionOf(name); ok {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
