package machine

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// MaxVDSO is far above the size of any vDSO.
const MaxVDSO = 1 << 20

// VDSO implements Files. Every 64-bit process has the same one, so this reads its own.
func (Local) VDSO() ([]byte, error) {
	const vdsoAddress = 33 // AT_SYSINFO_EHDR
	vector, err := unix.Auxv()
	for _, pair := range vector {
		if pair[0] == vdsoAddress {
			return readOwnELF(pair[1])
		}
	}
	return nil, errors.Join(errors.New("the kernel maps no vDSO"), err)
}

// readOwnELF copies a file that is mapped whole, and that ends with its section headers.
func readOwnELF(addr uintptr) ([]byte, error) {
	var header elf.Header64
	start, err := readOwnMemory(addr, binary.Size(header))
	if err == nil {
		_, err = binary.Decode(start, binary.LittleEndian, &header)
	}
	if err != nil {
		return nil, err
	}
	return readOwnMemory(addr, int(min(header.Shoff+uint64(header.Shnum)*uint64(header.Shentsize), MaxVDSO)))
}

// readOwnMemory does without /proc/self/mem, which is closed to a process that has given up root.
func readOwnMemory(addr uintptr, size int) ([]byte, error) {
	data := make([]byte, size+1)
	to := []unix.Iovec{{Base: &data[0], Len: uint64(size)}}
	n, err := unix.ProcessVMReadv(os.Getpid(), to, []unix.RemoteIovec{{Base: addr, Len: size}}, 0)
	return data[:max(n, 0)], err
}
