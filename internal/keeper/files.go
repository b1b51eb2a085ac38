package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// file is a probed file, pinned by a descriptor.
type file struct {
	wire.File
	// handle is nil if the file had changed by the time that it was adopted.
	handle *os.File
	// private is a private mapping, which the kernel patches like any other.
	// Holding it makes an instruction that cannot be probed fail the enable;
	// otherwise the probe would be accepted, and never fire.
	private []byte
	mapped  procfs.FileID
	// head and code are what the file held when it was opened: its first bytes,
	// which include the build-id, and those at each site.
	head []byte
	code map[uint64]instruction
}

// instruction is enough bytes to tell a breakpoint from the code beneath it.
type instruction [4]byte

const headSize = 4096

func (s *session) open(want wire.File) (procfs.FileID, error) {
	if _, taken := s.files[want.ID]; taken {
		return procfs.FileID{}, fmt.Errorf("file %d is already open", want.ID)
	}
	f, err := openFile(want)
	if err != nil {
		return procfs.FileID{}, err
	}
	s.files[f.ID] = f
	return f.mapped, nil
}

func openFile(want wire.File) (*file, error) {
	f, err := mapFile(want.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the file to probe: %w", err)
	}
	if f.ID = want.ID; f.File != want {
		f.close()
		return nil, fmt.Errorf("%s has changed since it was read, so its offsets may be wrong; resolve() the function again", want.Path)
	}
	f.head, f.code = f.read(0, headSize), map[uint64]instruction{}
	mappings, err := procfs.Mappings(int32(os.Getpid()))
	for _, m := range mappings {
		if start := uint64(uintptr(unsafe.Pointer(&f.private[0]))); m.Start <= start && start < m.End {
			f.mapped = m.File
		}
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// mapFile maps whatever regular file a path leads to now.
func mapFile(path string) (*file, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !filepath.IsAbs(path) || stat.Mode&unix.S_IFMT != unix.S_IFREG { // merely opening a device can act on it
		return nil, fmt.Errorf("%s is not the absolute path of a regular file", path)
	}
	handle, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	f := &file{handle: handle}
	if err = unix.Fstat(int(handle.Fd()), &stat); err == nil {
		f.File = wire.File{Path: path, Device: stat.Dev, Inode: stat.Ino, Size: stat.Size, ModTime: stat.Mtim.Nano()}
		f.private, err = unix.Mmap(int(handle.Fd()), 0, int(stat.Size), unix.PROT_READ, unix.MAP_PRIVATE)
	}
	if err != nil {
		f.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *file) close() {
	if f.private != nil {
		_ = unix.Munmap(f.private)
	}
	if f.handle != nil {
		_ = f.handle.Close()
	}
	f.private, f.handle = nil, nil
}

// kernelPath has no white space or '#' to upset the kernel's parser, and leads
// to the very inode that was checked.
func (f *file) kernelPath() string { return fmt.Sprintf("/proc/self/fd/%d", f.handle.Fd()) }

func (f *file) read(offset uint64, size int) []byte {
	data := make([]byte, size)
	n, _ := f.handle.ReadAt(data, int64(offset))
	return data[:n]
}

func (f *file) instructionAt(offset uint64) (code instruction) {
	_, _ = f.handle.ReadAt(code[:], int64(offset))
	return code
}

// patched says whether memory differs from the file at a site. That test holds
// on every architecture, and where the kernel has turned a breakpoint into a
// call. The second result is false if the memory cannot be read.
func (f *file) patched(memory io.ReaderAt, address, offset uint64) (bool, bool) {
	var seen instruction
	original := f.code[offset]
	n, _ := memory.ReadAt(seen[:], int64(address))
	return !bytes.Equal(seen[:n], original[:n]), n > 0
}

func (s *session) recheck() map[wire.FileID]wire.Change {
	changes := map[wire.FileID]wire.Change{}
	for id, offsets := range s.armedOffsets() {
		changes[id] = s.files[id].change(offsets)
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
	fresh, err := mapFile(f.Path)
	if err != nil {
		return wire.Replaced
	}
	defer fresh.close()
	if fresh.Device != f.Device || fresh.Inode != f.Inode {
		return wire.Replaced
	}
	// After an overlayfs copy-up the numbers are the same and the inode is not.
	// Only a new mapping shows that, by coming without the breakpoints.
	memory, err := procfs.OpenMemory(int32(os.Getpid()))
	if err != nil {
		return wire.Unchanged
	}
	defer func() { _ = memory.Close() }()
	if patched, readable := f.patched(memory, uint64(uintptr(unsafe.Pointer(&fresh.private[0])))+armed[0], armed[0]); readable && !patched {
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
