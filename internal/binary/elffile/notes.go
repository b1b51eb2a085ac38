package elffile

import (
	"bytes"
	"strings"
)

// Note is one entry of a note section.
type Note struct {
	Owner string
	Type  uint32
	Data  []byte // a copy
}

// Notes parses a note section. With an error, it returns the notes before the damage.
func (s *Section) Notes() (notes []Note, err error) {
	defer s.file.Guard(&err)()
	data, err := s.Data()
	if err != nil {
		return nil, err
	}
	const noteHeader = 12
	align := uint64(4)
	if s.align == 8 {
		align = 8
	}
	roundUp := func(n uint64) uint64 { return (n + align - 1) &^ (align - 1) }
	for len(data) >= noteHeader {
		ownerEnd := noteHeader + uint64(le.Uint32(data))
		start := roundUp(ownerEnd)
		end := start + uint64(le.Uint32(data[4:]))
		if end > uint64(len(data)) {
			return notes, s.file.Damaged("a note runs past the end of %s", s.Name)
		}
		notes = append(notes, Note{
			Owner: strings.TrimRight(string(data[noteHeader:ownerEnd]), "\x00"),
			Type:  le.Uint32(data[8:]),
			Data:  bytes.Clone(data[start:end]),
		})
		data = data[min(roundUp(end), uint64(len(data))):]
	}
	return notes, nil
}

// DebugLink returns the name and the CRC-32 of the file's separate debug file,
// as .gnu_debuglink gives them.
func (f *File) DebugLink() (name string, crc uint32, err error) {
	defer f.Guard(&err)()
	s, ok := f.Section(".gnu_debuglink")
	if !ok {
		return "", 0, nil
	}
	data, err := s.Data()
	if err != nil {
		return "", 0, err
	}
	text := cString(data, 0)
	at := (len(text) + 4) &^ 3
	if at+4 > len(data) {
		return "", 0, f.Damaged(".gnu_debuglink has no checksum")
	}
	return string(text), le.Uint32(data[at:]), nil
}

// cString returns the text from offset to the next NUL, or none for a bad offset.
func cString(table []byte, offset uint64) []byte {
	if offset >= uint64(len(table)) {
		return nil
	}
	text := table[offset:]
	if end := bytes.IndexByte(text, 0); end >= 0 {
		return text[:end]
	}
	return text
}
