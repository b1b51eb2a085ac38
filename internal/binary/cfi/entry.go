package cfi

// cie is the part that the descriptions of many functions have in common.
type cie struct {
	codeAlign    uint64
	dataAlign    int64
	returnColumn uint64
	encoding     byte // of addresses
	augmented    bool // each fde has a block of extra data
	signal       bool
	program      reader
}

// fde describes one function, or one part of a split function.
type fde struct {
	cie
	start, end uint64
	body       reader
}

func (s *section) fde(offset uint64) (fde, bool) {
	e, ok := s.entry(offset)
	if !ok || e.isCommon {
		return fde{}, false
	}
	common, ok := s.cie(e.common)
	if !ok {
		return fde{}, false
	}
	start := e.pointer(common.encoding)
	size := e.pointer(common.encoding & formatMask)
	if common.augmented {
		e.bytes(e.uleb())
	}
	return fde{cie: common, start: start, end: start + size, body: e.reader}, !e.failed
}

func (s *section) cie(offset uint64) (cie, bool) {
	e, ok := s.entry(offset)
	if !ok || !e.isCommon {
		return cie{}, false
	}
	version, augmentation := e.u8(), e.cString()
	if version >= 4 {
		e.bytes(2) // the sizes of an address and of a segment selector
	}
	c := cie{codeAlign: e.uleb(), dataAlign: e.sleb()}
	if version == 1 {
		c.returnColumn = uint64(e.u8())
	} else {
		c.returnColumn = e.uleb()
	}
	if len(augmentation) > 0 && !c.augment(augmentation, &e.reader) {
		return cie{}, false
	}
	c.program = e.reader
	return c, !e.failed && c.returnColumn < Columns
}

// augment reads the extra data that each letter of the augmentation announces.
func (c *cie) augment(letters []byte, r *reader) bool {
	if letters[0] != 'z' {
		return false
	}
	c.augmented = true
	data := reader{data: r.bytes(r.uleb())}
	for _, letter := range letters[1:] {
		switch letter {
		case 'R':
			c.encoding = data.u8()
		case 'P': // the personality routine
			data.pointer(data.u8() & formatMask)
		case 'L': // the encoding of the exception table's address
			data.u8()
		case 'S':
			c.signal = true
		}
	}
	return !data.failed
}
