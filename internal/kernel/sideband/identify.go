package sideband

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/procfs"
)

// Identify returns the numbers by which Map records name a file. On overlayfs, some
// kernels give others there than in /proc.
func Identify(file *os.File) (procfs.FileID, bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s, err := openSource(unix.Gettid(), anyCPU, 0, mappingBits)
	if err != nil {
		return procfs.FileID{}, false
	}
	defer s.close()
	memory, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
	if err != nil {
		return procfs.FileID{}, false
	}
	_ = unix.Munmap(memory)
	// An earlier record may be of the source's own buffer.
	records := Decode(nil, s.drain(nil))
	if len(records) == 0 {
		return procfs.FileID{}, false
	}
	return records[len(records)-1].Mapping.File, true
}
