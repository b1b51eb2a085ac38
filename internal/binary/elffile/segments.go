package elffile

import (
	"bytes"
	"debug/elf"
	"fmt"
)

// Segments returns the program headers. The caller must not change them.
func (f *File) Segments() []elf.ProgHeader { return f.segments }

// checkSegments refuses a file that ends before its loadable contents do. A
// debug file may keep the program headers of the file that it describes.
func (f *File) checkSegments() error {
	if f.DebugOnly() {
		return nil
	}
	for _, p := range f.segments {
		if _, ok := f.span(p.Off, p.Filesz); !ok && p.Type == elf.PT_LOAD && p.Filesz > 0 {
			return f.truncated()
		}
	}
	return nil
}

// segmentAt returns the loadable segment whose contents in the file hold addr.
func (f *File) segmentAt(addr uint64) *elf.ProgHeader {
	for i := range f.segments {
		if p := &f.segments[i]; p.Type == elf.PT_LOAD && addr >= p.Vaddr && addr-p.Vaddr < p.Filesz {
			return p
		}
	}
	return nil
}

// OffsetOf returns the file offset of a link-time address. It reports false
// for an address with no contents in the file, such as one in .bss.
func (f *File) OffsetOf(addr uint64) (uint64, bool) {
	p := f.segmentAt(addr)
	if p == nil {
		return 0, false
	}
	return addr - p.Vaddr + p.Off, true
}

// AddressOf returns the link-time address at which a file offset is loaded.
func (f *File) AddressOf(offset uint64) (uint64, bool) {
	for _, p := range f.segments {
		if p.Type == elf.PT_LOAD && offset >= p.Off && offset-p.Off < p.Filesz {
			return offset - p.Off + p.Vaddr, true
		}
	}
	return 0, false
}

// IsCode reports whether addr holds instructions. An executable segment is not
// enough, since linkers put headers and constants there too.
func (f *File) IsCode(addr uint64) bool {
	if p := f.segmentAt(addr); p == nil || p.Flags&elf.PF_X == 0 {
		return false
	}
	for _, s := range f.code {
		if s.Contains(addr) {
			return true
		}
	}
	return len(f.code) == 0
}

// Bytes returns a copy of the n bytes at a link-time address, or of fewer if
// their segment ends first.
func (f *File) Bytes(addr, n uint64) (_ []byte, err error) {
	defer f.Guard(&err)()
	data, ok := f.loaded(addr)
	if !ok {
		return nil, fmt.Errorf("%s has no contents at address %#x", f.Path, addr)
	}
	return bytes.Clone(data[:min(n, uint64(len(data)))]), nil
}

// loaded returns the mapped contents from addr to the end of its segment.
func (f *File) loaded(addr uint64) ([]byte, bool) {
	p := f.segmentAt(addr)
	if p == nil {
		return nil, false
	}
	data, ok := f.span(p.Off, p.Filesz)
	if !ok {
		return nil, false
	}
	return data[addr-p.Vaddr:], true
}
