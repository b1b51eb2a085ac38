package dwarfinfo

// section is a section of a file, or a part of one, that is inflated as far as
// it has been read. One that the file lacks is empty.
type section struct {
	object      *object
	name        string
	source      *contents
	start, size uint64 // within source
	loaded      []byte
}

// narrow makes the section stand for a part of itself, if it has that part.
func (s *section) narrow(offset, size uint64) {
	if offset+size > s.size {
		offset, size = 0, 0
	}
	s.start, s.size, s.loaded = s.start+offset, size, nil
}

func (s *section) damaged(format string, args ...any) {
	check(s.object.file.Damaged(s.name+": "+format, args...))
}

// load makes the first n bytes available.
func (s *section) load(n uint64) {
	if n > uint64(len(s.loaded)) && n <= s.size {
		prefix, err := s.source.prefix(s.start + n)
		check(err)
		have := uint64(len(prefix))
		s.loaded = prefix[min(s.start, have):min(s.start+s.size, have)]
	}
	if n > uint64(len(s.loaded)) {
		s.damaged("offset %#x is past its end", n)
	}
}

// at returns a cursor over the section from offset on.
func (s *section) at(offset uint64) cursor {
	s.load(offset)
	return cursor{section: s, data: s.loaded, pos: offset, end: s.size}
}
