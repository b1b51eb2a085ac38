package sideband

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/perf"
	"probesh/internal/kernel/procfs"
)

// Identify returns the numbers by which Map records name a file. On overlayfs, some
// kernels give others there than in /proc.
func Identify(file *os.File) (procfs.FileID, bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ring, err := perf.Open(unix.Gettid(), perf.AnyCPU, bufferSize, event(mappingBits))
	if err != nil {
		return procfs.FileID{}, false
	}
	defer ring.Close()
	memory, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
	if err != nil {
		return procfs.FileID{}, false
	}
	_ = unix.Munmap(memory)
	// An earlier record may be of the ring's own buffer.
	records := Decode(nil, drain(nil, ring))
	if len(records) == 0 {
		return procfs.FileID{}, false
	}
	return records[len(records)-1].Mapping.File, true
}
