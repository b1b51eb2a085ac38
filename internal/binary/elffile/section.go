package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

const (
	// maxInflation bounds what a compressed section may claim to hold. It is
	// above the best ratio that deflate can reach.
	maxInflation = 2048
	// inflateStep is the least that one Prefix call inflates.
	inflateStep = 64 << 10
	// The headers before the stream: Elf64_Chdr, or "ZLIB" and a size.
	chdrSize, zdebugHeaderSize = 24, 12
)

// Section is one section of a file.
type Section struct {
	Name  string
	Type  elf.SectionType
	Flags elf.SectionFlag
	Addr  uint64
	Size  uint64 // once inflated

	file         *File
	offset, span uint64 // in the file
	link         uint32
	align        uint64
	zdebug       bool // compressed in the older GNU way

	mu       sync.Mutex
	stream   io.ReadCloser
	inflated []byte // as much as has been read; its capacity is Size
	failure  error
}

func (f *File) addSection(h elf.SectionHeader) {
	s := &Section{
		Name: h.Name, Type: h.Type, Flags: h.Flags, Addr: h.Addr, Size: h.Size,
		file: f, offset: h.Offset, span: h.FileSize, link: h.Link, align: h.Addralign,
	}
	if rest, ok := strings.CutPrefix(h.Name, ".zdebug_"); ok {
		s.Name = ".debug_" + rest
		if header, ok := f.span(h.Offset, zdebugHeaderSize); ok && bytes.HasPrefix(header, []byte("ZLIB")) {
			s.zdebug, s.Size = true, binary.BigEndian.Uint64(header[4:])
		}
	}
	f.sections = append(f.sections, s)
	if h.Flags&elf.SHF_EXECINSTR != 0 {
		f.code = append(f.code, s)
	}
}

// Section returns the first section of that name whose contents are in the
// file. A .zdebug section goes by its .debug name.
func (f *File) Section(name string) (*Section, bool) {
	for _, s := range f.sections {
		if s.Name == name && s.Type != elf.SHT_NOBITS {
			return s, true
		}
	}
	return nil, false
}

// Sections returns every section, by index. The caller must not change them.
func (f *File) Sections() []*Section { return f.sections }

// SectionAt returns the section that is loaded at addr.
func (f *File) SectionAt(addr uint64) (*Section, bool) {
	for _, s := range f.sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Flags&elf.SHF_TLS == 0 && s.Contains(addr) {
			return s, true
		}
	}
	return nil, false
}

// Contains reports whether addr is among the section's addresses.
func (s *Section) Contains(addr uint64) bool { return addr >= s.Addr && addr-s.Addr < s.Size }

// Compressed reports whether reading the section means inflating it.
func (s *Section) Compressed() bool { return s.zdebug || s.Flags&elf.SHF_COMPRESSED != 0 }

// Data returns the whole contents. They may alias the mapping: see [File.Guard].
func (s *Section) Data() ([]byte, error) { return s.Prefix(s.Size) }

// Prefix returns at least the first n bytes of the contents, or all of them if
// there are fewer. It inflates little more than that, and a later call goes on
// from there. Earlier results stay valid, as the bytes never move.
func (s *Section) Prefix(n uint64) ([]byte, error) {
	if s.Type == elf.SHT_NOBITS {
		return nil, nil
	}
	raw, ok := s.file.span(s.offset, s.span)
	if !ok {
		return nil, s.file.truncated()
	}
	if !s.Compressed() || s.Size == 0 {
		return raw[:min(s.Size, s.span)], nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if n = min(n, s.Size); uint64(len(s.inflated)) < n {
		if s.failure == nil {
			s.failure = s.inflate(raw, n)
		}
		if s.failure != nil {
			return nil, s.failure
		}
	}
	return s.inflated[:len(s.inflated):len(s.inflated)], nil
}

func (s *Section) inflate(raw []byte, n uint64) (err error) {
	defer s.file.Guard(&err)()
	if s.stream == nil {
		if err := s.startInflating(raw); err != nil {
			return s.file.Damaged("%s: %v", s.Name, err)
		}
	}
	have := uint64(len(s.inflated))
	want := min(max(n, have+inflateStep), s.Size)
	if _, err := io.ReadFull(s.stream, s.inflated[have:want]); err != nil {
		return s.file.Damaged("inflating %s: %v", s.Name, err)
	}
	s.inflated = s.inflated[:want]
	return nil
}

func (s *Section) startInflating(raw []byte) error {
	if s.Size/maxInflation > uint64(len(raw)) {
		return fmt.Errorf("%d bytes claim to inflate to %d", len(raw), s.Size)
	}
	stream, err := s.decompressor(raw)
	if err != nil {
		return err
	}
	// Anonymous pages cost nothing until they are written, and the garbage
	// collector does not count them when it sizes the heap.
	room, err := unix.Mmap(-1, 0, int(s.Size), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return fmt.Errorf("no room for %d bytes: %w", s.Size, err)
	}
	s.stream, s.inflated = stream, room[:0]
	return nil
}

func (s *Section) decompressor(raw []byte) (io.ReadCloser, error) {
	if s.zdebug {
		return zlib.NewReader(bytes.NewReader(raw[zdebugHeaderSize:]))
	}
	body := bytes.NewReader(raw[chdrSize:])
	switch method := elf.CompressionType(le.Uint32(raw)); method {
	case elf.COMPRESS_ZLIB:
		return zlib.NewReader(body)
	case elf.COMPRESS_ZSTD:
		// Without goroutines of its own, its reads stay under the caller's guard.
		decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	default:
		return nil, fmt.Errorf("unknown compression method %d", method)
	}
}

func (s *Section) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stream != nil {
		_ = s.stream.Close() // it only reads memory
		_ = unix.Munmap(s.inflated[:cap(s.inflated)])
		s.stream, s.inflated = nil, nil
	}
}
