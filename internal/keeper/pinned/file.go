package pinned

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/sideband"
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
	// mapped and mappedPath name it as a mapping does.
	mapped     procfs.FileID
	mappedPath string
	system     int64 // the type of its file system
	// head and code are what the file held when it was opened: its first bytes,
	// which include the build-id, and those at each site.
	head []byte
	code map[uint64]instruction
	// released says that it is to be closed once it has no breakpoints.
	released bool
}

// instruction is enough bytes to tell a breakpoint from the code beneath it.
type instruction [4]byte

const headSize = 4096

func (f *file) describe() wire.Opened {
	opened := wire.Opened{
		Path: f.mappedPath, Mapped: f.mapped,
		Overlay: f.isOn(unix.OVERLAYFS_SUPER_MAGIC), SharesNumbers: f.isOn(unix.BTRFS_SUPER_MAGIC),
	}
	if opened.Overlay {
		opened.Recorded, _ = sideband.Identify(f.handle)
	}
	return opened
}

// isOn says whether the file lies on a file system of some type.
func (f *file) isOn(magic int64) bool { return f.system == magic }

// noteCode remembers the code at offsets that are about to get breakpoints.
// Neighbours share one read.
func (f *file) noteCode(offsets []uint64) {
	const reach = 512
	if f.handle == nil {
		return
	}
	var start uint64
	var stretch []byte
	for _, offset := range slices.Sorted(slices.Values(offsets)) {
		var code instruction
		if offset+uint64(len(code)) > start+uint64(len(stretch)) {
			start, stretch = offset, f.read(offset, reach)
		}
		copy(code[:], stretch[offset-start:])
		f.code[offset] = code
	}
}

func openFile(want wire.File) (*file, error) {
	f, err := mapFile(want.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the file to probe: %w", err)
	}
	f.ID = want.ID
	if f.File != want {
		f.close()
		return nil, fmt.Errorf("%s has changed since it was read, so its offsets may be wrong; "+
			"resolve() the function again", want.Path)
	}
	var system unix.Statfs_t
	_ = unix.Fstatfs(int(f.handle.Fd()), &system) // if it fails, the type is none
	f.system = system.Type
	f.head, f.code = f.read(0, headSize), map[uint64]instruction{}
	mappings, err := procfs.Mappings(int32(os.Getpid()))
	for _, m := range mappings {
		if m.Start <= f.start() && f.start() < m.End {
			f.mapped, f.mappedPath = m.File, m.Path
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
	err = unix.Fstat(int(handle.Fd()), &stat)
	if err == nil {
		f.File = wire.File{Path: path, Device: stat.Dev, Inode: stat.Ino, Size: stat.Size, ModTime: stat.Mtim.Nano()}
		f.private, err = unix.Mmap(int(handle.Fd()), 0, int(stat.Size), unix.PROT_READ, unix.MAP_PRIVATE)
	}
	if err != nil {
		f.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// start is the address of the private mapping.
func (f *file) start() uint64 { return uint64(uintptr(unsafe.Pointer(&f.private[0]))) }

func (f *file) close() {
	if f.private != nil {
		_ = unix.Munmap(f.private)
	}
	if f.handle != nil {
		_ = f.handle.Close()
	}
	f.private, f.handle = nil, nil
}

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
