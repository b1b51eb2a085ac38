package cfi

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"probesh/internal/binary/elffile"
)

// section is an .eh_frame or a .debug_frame, with a way to search it.
type section struct {
	data []byte
	addr uint64
	// debug selects the .debug_frame dialect, whose entries refer to their
	// common part by offset and hold absolute addresses.
	debug bool

	// The linker's sorted table in .eh_frame_hdr is searched in place. Without
	// it, the section is read once into index.
	header     []byte
	headerAddr uint64
	index      []indexEntry
}

type indexEntry struct{ start, offset uint64 }

const headerEntrySize = 8

func openEHFrame(file *elffile.File) *section {
	if s := openThroughHeader(file); s != nil {
		return s
	}
	return openIndexed(file, ".eh_frame", false)
}

func openDebugFrame(file *elffile.File) *section {
	if file == nil {
		return nil
	}
	return openIndexed(file, ".debug_frame", true)
}

// openThroughHeader also serves a file without section headers, where only
// .eh_frame_hdr says where .eh_frame is.
func openThroughHeader(file *elffile.File) *section {
	data, addr := contents(file, ".eh_frame_hdr")
	r := reader{data: data, addr: addr}
	version, frameEncoding, countEncoding, tableEncoding := r.u8(), r.u8(), r.u8(), r.u8()
	frames, count := r.pointer(frameEncoding), r.pointer(countEncoding)
	offset, loaded := file.OffsetOf(frames)
	if r.failed || version != 1 || tableEncoding != dataRelative|signed32 || !loaded ||
		count > r.remaining()/headerEntrySize || offset > uint64(len(file.Contents())) {
		return nil
	}
	header := r.bytes(count * headerEntrySize)
	return &section{data: file.Contents()[offset:], addr: frames, header: header, headerAddr: addr}
}

func openIndexed(file *elffile.File, name string, debug bool) *section {
	data, addr := contents(file, name)
	s := &section{data: data, addr: addr, debug: debug}
	s.buildIndex()
	return s
}

func contents(file *elffile.File, name string) (data []byte, addr uint64) {
	s, ok := file.Section(name)
	if !ok {
		return nil, 0
	}
	data, err := s.Data()
	if err != nil {
		return nil, 0
	}
	return data, s.Addr
}

func (s *section) buildIndex() {
	for offset := uint64(0); ; {
		body, ok := s.entry(offset)
		if !ok {
			break
		}
		// The linker leaves the entries of discarded functions at address 0.
		if f, ok := s.fde(offset); ok && f.start != 0 && f.end > f.start {
			s.index = append(s.index, indexEntry{f.start, offset})
		}
		offset = uint64(len(body.data))
	}
	slices.SortFunc(s.index, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
}

func (s *section) at(i int) indexEntry {
	if s.header == nil {
		return s.index[i]
	}
	r := reader{data: s.header[i*headerEntrySize:]}
	start, entry := s.headerAddr+r.pointer(signed32), s.headerAddr+r.pointer(signed32)
	return indexEntry{start, entry - s.addr}
}

func (s *section) find(addr uint64) (fde, bool) {
	count := len(s.index) + len(s.header)/headerEntrySize
	i := sort.Search(count, func(i int) bool { return s.at(i).start > addr })
	// An empty function shares its address with the next one.
	for last := i - 1; i > 0 && s.at(i-1).start == s.at(last).start; i-- {
		if f, ok := s.fde(s.at(i - 1).offset); ok && f.start <= addr && addr < f.end {
			return f, true
		}
	}
	return fde{}, false
}

// entryBody reads one entry, from just after its length and identifier.
type entryBody struct {
	reader
	isCommon bool
	common   uint64 // the offset of the common part, unless this is one
}

func (s *section) entry(offset uint64) (entryBody, bool) {
	r := reader{data: s.data, addr: s.addr}
	r.bytes(offset)
	length, idSize, commonID := r.fixed(4), uint64(4), uint64(math.MaxUint32)
	if length == math.MaxUint32 {
		length = r.fixed(8)
		if s.debug {
			idSize, commonID = 8, math.MaxUint64
		}
	}
	if r.failed || length > r.remaining() {
		return entryBody{}, false
	}
	r.data = r.data[:r.pos+length]
	idAt := r.pos
	id := r.fixed(idSize)
	if s.debug {
		return entryBody{r, id == commonID, id}, !r.failed
	}
	return entryBody{r, id == 0, idAt - id}, !r.failed
}
