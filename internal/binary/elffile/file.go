// Package elffile reads 64-bit little-endian ELF files of either supported
// architecture, in place, through a memory mapping.
//
// The mapping is shared, because a private one shows the breakpoints of
// whoever has probes in the file. Slices that alias it fault if the file is
// truncated afterwards, so code that reads them runs under [Guard].
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Identity tells one version of a file from any other, whatever its path.
type Identity struct {
	Dev, Inode uint64
	Size       int64
	ModTime    int64 // nanoseconds
}

// IdentityOf returns the identity of the file that info describes.
func IdentityOf(info fs.FileInfo) Identity {
	id := Identity{Size: info.Size(), ModTime: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		id.Dev, id.Inode = stat.Dev, stat.Ino
	}
	return id
}

// File is an open ELF file. It is safe for concurrent use.
type File struct {
	Path    string
	Arch    Arch
	Type    elf.Type
	Entry   uint64 // the address at which a program starts
	BuildID string // in hexadecimal; empty if the file has none
	ID      Identity

	data     []byte
	mapped   bool
	segments []elf.ProgHeader
	sections []*Section
	code     []*Section // the executable ones among sections

	symtab, dynsym func() (*Table, error)
	slots          func() (*slotIndex, error)
}

// Open maps the file at path and reads its headers.
func Open(path string) (*File, error) {
	// O_NONBLOCK, so that a FIFO is refused below instead of waited for.
	fd, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, openError(path, err)
	}
	defer func() { _ = fd.Close() }()
	info, err := fd.Stat()
	if err != nil {
		return nil, openError(path, err)
	}
	if err := checkRegular(path, info); err != nil {
		return nil, err
	}
	data, err := unix.Mmap(int(fd.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot map %s: %w; copy it to an ordinary file system", path, err)
	}
	f, err := Parse(path, data)
	if err != nil {
		_ = unix.Munmap(data)
		return nil, err
	}
	f.ID, f.mapped = IdentityOf(info), true
	return f, nil
}

// Parse reads an ELF image that is already in memory. Errors call it name.
func Parse(name string, data []byte) (_ *File, err error) {
	f := &File{Path: name, data: data}
	defer f.Guard(&err)()
	if f.Arch, err = identify(name, data); err != nil {
		return nil, err
	}
	parsed, err := elf.NewFile(bytes.NewReader(data))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, f.truncated()
	} else if err != nil {
		return nil, f.Damaged("%v", err)
	}
	f.Type, f.Entry = parsed.Type, parsed.Entry
	for _, p := range parsed.Progs {
		f.segments = append(f.segments, p.ProgHeader)
	}
	for _, s := range parsed.Sections {
		f.addSection(s.SectionHeader)
	}
	if err := f.checkSegments(); err != nil {
		return nil, err
	}
	if len(f.sections) == 0 {
		f.recoverSections()
	}
	f.symtab = sync.OnceValues(func() (*Table, error) { return f.loadTable(elf.SHT_SYMTAB) })
	f.dynsym = sync.OnceValues(func() (*Table, error) { return f.loadTable(elf.SHT_DYNSYM) })
	f.slots = sync.OnceValues(f.loadSlots)
	f.BuildID = f.readBuildID()
	return f, nil
}

// Close releases the file's memory. Nothing read from it may be used afterwards.
func (f *File) Close() {
	for _, s := range f.sections {
		s.release()
	}
	if f.mapped {
		_ = unix.Munmap(f.data) // fails only for an address that is not mapped
	}
	f.data, f.mapped = nil, false
}

// Contents returns the whole file. It aliases the mapping.
func (f *File) Contents() []byte { return f.data }

// DebugOnly reports whether this is a separate debug file, which describes
// code that it does not hold.
func (f *File) DebugOnly() bool {
	for _, s := range f.code {
		if s.Type != elf.SHT_NOBITS {
			return false
		}
	}
	_, hasDWARF := f.Section(".debug_info")
	return len(f.code) > 0 || hasDWARF && len(f.segments) == 0
}

func (f *File) readBuildID() string {
	const gnuBuildID = 3
	for _, s := range f.sections {
		if s.Type != elf.SHT_NOTE {
			continue
		}
		notes, _ := s.Notes() // a damaged note of another kind must not hide the file
		for _, n := range notes {
			if n.Owner == "GNU" && n.Type == gnuBuildID {
				return hex.EncodeToString(n.Data)
			}
		}
	}
	return ""
}

// span returns size bytes at a file offset, if the file has them.
func (f *File) span(offset, size uint64) ([]byte, bool) {
	length := uint64(len(f.data))
	if offset > length || size > length-offset {
		return nil, false
	}
	return f.data[offset : offset+size : offset+size], true
}
