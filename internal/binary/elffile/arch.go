package elffile

import (
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"runtime"
	"syscall"
)

// Arch is a processor architecture.
type Arch uint8

// The supported architectures.
const (
	AMD64 Arch = iota + 1
	ARM64
)

// HostArch is the architecture that this program runs on.
var HostArch = hostArch()

func hostArch() Arch {
	if runtime.GOARCH == "arm64" {
		return ARM64
	}
	return AMD64
}

func (a Arch) String() string {
	if a == ARM64 {
		return "arm64"
	}
	return "x86-64"
}

const (
	headerSize    = 64
	machineOffset = 18
)

var le = binary.LittleEndian

// Peek returns the architecture of the file at path from its first bytes. It
// reports false for anything but a supported ELF file.
func Peek(path string) (Arch, bool) {
	fd, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0, false
	}
	defer func() { _ = fd.Close() }()
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(fd, header); err != nil {
		return 0, false
	}
	arch, err := identify(path, header)
	return arch, err == nil
}

// identify checks that data begins like a file that this package reads.
func identify(path string, data []byte) (Arch, error) {
	if len(data) < len(elf.ELFMAG) || string(data[:len(elf.ELFMAG)]) != elf.ELFMAG {
		return 0, notELF(path, data)
	}
	if len(data) < headerSize {
		return 0, (&File{Path: path, data: data}).truncated()
	}
	switch machine := elf.Machine(le.Uint16(data[machineOffset:])); {
	case elf.Class(data[elf.EI_CLASS]) == elf.ELFCLASS32:
		return 0, unsupported(path, "a 32-bit ELF file")
	case elf.Data(data[elf.EI_DATA]) == elf.ELFDATA2MSB:
		return 0, unsupported(path, "a big-endian ELF file")
	case machine == elf.EM_X86_64:
		return AMD64, nil
	case machine == elf.EM_AARCH64:
		return ARM64, nil
	default:
		return 0, unsupported(path, "built for the architecture "+machine.String())
	}
}
