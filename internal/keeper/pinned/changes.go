package pinned

import (
	"bytes"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// Recheck finds out what has become of the files that have breakpoints.
func (p Files) Recheck(armed Breakpoints) map[wire.FileID]wire.Change {
	changes := map[wire.FileID]wire.Change{}
	for id, offsets := range armed {
		changes[id] = p[id].change(offsets)
	}
	return changes
}

func (f *file) change(armed []uint64) wire.Change {
	if f.handle == nil {
		return wire.Replaced
	}
	if f.rewritten(armed) {
		return wire.Rewritten
	}
	var now unix.Stat_t
	err := unix.Stat(f.Path, &now)
	if _, _, ofProcess := procfs.SplitPath(f.Path); ofProcess && err != nil {
		return wire.Unchanged // the process has ended, and the path with it
	}
	if err != nil || now.Dev != f.Device || now.Ino != f.Inode {
		return wire.Replaced
	}
	if !f.isOn(unix.OVERLAYFS_SUPER_MAGIC) {
		return wire.Unchanged
	}
	// After an overlayfs copy-up the numbers are the same and the inode is not.
	// Only a new mapping shows that, by coming without the breakpoints.
	fresh, err := mapFile(f.Path)
	if err != nil {
		return wire.Replaced
	}
	defer fresh.close()
	memory, err := procfs.OpenMemory(int32(os.Getpid()))
	if err != nil {
		return wire.Unchanged
	}
	defer func() { _ = memory.Close() }()
	if patched, readable := f.patched(memory, fresh.start()+armed[0], armed[0]); readable && !patched {
		return wire.Replaced
	}
	return wire.Unchanged
}

// rewritten tells new contents from a mere touch.
func (f *file) rewritten(armed []uint64) bool {
	info, err := f.handle.Stat()
	if errors.Is(err, unix.ESTALE) || err == nil && info.ModTime().UnixNano() == f.ModTime && info.Size() == f.Size {
		return false
	}
	for _, offset := range armed {
		if f.instructionAt(offset) != f.code[offset] {
			return true
		}
	}
	return !bytes.Equal(f.read(0, headSize), f.head)
}
