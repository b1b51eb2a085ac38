// Package procfs reads what /proc says of living processes, and signals them,
// without ever taking a newcomer for an earlier process that had the same id.
package procfs

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// FileID is a file as the kernel names it in a mapping. On btrfs and overlayfs
// that is not what stat gives, so compare it only with other mappings'.
type FileID struct{ Device, Inode uint64 }

// Mapping is a part of a file in a process's memory.
type Mapping struct {
	Start, End, Offset uint64
	File               FileID
	Path               string
	// Deleted says that Path no longer led to this file when it was seen.
	Deleted                      bool `json:",omitempty"`
	Executable, Writable, Shared bool `json:",omitempty"`
}

// SetPath takes a path as the kernel prints it.
func (m *Mapping) SetPath(printed string) {
	m.Path, m.Deleted = strings.CutSuffix(printed, " (deleted)")
}

// AddressOf says where a file offset lies in this mapping, if it does.
func (m *Mapping) AddressOf(offset uint64) (uint64, bool) {
	return m.Start + offset - m.Offset, offset >= m.Offset && offset-m.Offset < m.End-m.Start
}

// Mappings lists a process's mappings of files.
func Mappings(pid int32) ([]Mapping, error) {
	text, err := os.ReadFile(Path(pid, "maps"))
	return parseMappings(string(text)), err
}

// VDSO is the path that mappings give for the library that the kernel supplies. It counts as a file.
const VDSO = "[vdso]"

// What mappings call the heap that brk grows, and the first thread's stack.
const (
	Heap  = "[heap]"
	Stack = "[stack]"
)

func parseMappings(text string) []Mapping {
	var mappings []Mapping
	for line := range strings.Lines(text) {
		if m, ok := parseMapping(strings.TrimSuffix(line, "\n")); ok && (m.File.Inode != 0 || m.Path == VDSO) {
			mappings = append(mappings, m)
		}
	}
	return mappings
}

// parseMapping reads "7f00-7f20 r-xp 00026000 fe:00 1234    /usr/lib/libc.so.6".
func parseMapping(line string) (Mapping, bool) {
	fields := strings.SplitN(line, " ", 6)
	if len(fields) < 6 || len(fields[1]) != 4 {
		return Mapping{}, false
	}
	ok := true
	number := func(text string, base int) uint64 {
		n, err := strconv.ParseUint(text, base, 64)
		ok = ok && err == nil
		return n
	}
	start, end, _ := strings.Cut(fields[0], "-")
	major, minor, _ := strings.Cut(fields[3], ":")
	m := Mapping{
		Start: number(start, 16), End: number(end, 16), Offset: number(fields[2], 16),
		File: FileID{
			Device: unix.Mkdev(uint32(number(major, 16)), uint32(number(minor, 16))),
			Inode:  number(fields[4], 10),
		},
		Writable: fields[1][1] == 'w', Executable: fields[1][2] == 'x', Shared: fields[1][3] == 's',
	}
	m.SetPath(strings.ReplaceAll(strings.TrimLeft(fields[5], " "), `\012`, "\n"))
	return m, ok
}
