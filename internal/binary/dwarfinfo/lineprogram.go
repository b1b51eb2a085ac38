package dwarfinfo

import (
	"debug/dwarf"
	"path"
)

// lineTable is a unit's file names and, once asked for, its rows.
type lineTable struct {
	files   []string
	program lineProgram

	decoded   bool
	sequences [][]row // the last row of each only marks its end
	index     spanIndex[int]
}

type row struct {
	address     uint64
	file, line  uint32
	view        uint32 // how many rows before it have its address
	column      uint16
	statement   bool
	prologueEnd bool
}

// lineProgram is the opcodes that make a table's rows, with their parameters.
type lineProgram struct {
	cursor
	instructionSize uint8
	statement       bool
	lineBase        int8
	lineRange       uint8
	operandCounts   []byte // of the standard opcodes, from 1
}

func (t *lineTable) fileName(index uint64) string {
	if index >= uint64(len(t.files)) {
		return ""
	}
	return t.files[index]
}

func (u *unit) lineTable() *lineTable {
	if u.skeleton != nil {
		return u.skeleton.lineTable()
	}
	if u.lines == nil {
		t := &lineTable{}
		if offset := u.root().attr(dwarf.AttrStmtList); offset.present() {
			t.readHeader(u, u.object().line.at(offset.number))
		}
		u.lines = t
	}
	return u.lines
}

func (t *lineTable) readHeader(u *unit, c cursor) {
	length, offsetSize := c.length()
	p := &t.program
	p.cursor = c.take(length)
	enc := encoding{version: uint16(p.uint(2)), offsetSize: offsetSize}
	if enc.version >= 5 {
		p.skip(2) // the sizes of an address and a segment
	}
	header := p.take(p.uint(offsetSize))
	p.instructionSize = header.u8()
	if enc.version >= 4 {
		header.skip(1) // operations in an instruction, for VLIW
	}
	p.statement, p.lineBase, p.lineRange = header.u8() != 0, int8(header.u8()), header.u8()
	p.operandCounts = header.bytes(uint64(header.u8() - 1))
	if enc.version < 2 || enc.version > 5 || p.lineRange == 0 {
		c.section.damaged("the table before %#x has a bad header", header.pos)
	}

	buildDir := u.root().attr(dwarf.AttrCompDir).text()
	var dirs, files []pathEntry
	if enc.version >= 5 {
		dirs = u.readPaths(&header, enc)
		files = u.readPaths(&header, enc)
	} else {
		dirs = readPathsBefore5(&header, false)
		files = readPathsBefore5(&header, true)
	}
	budget := maxPathBytes
	for _, f := range files {
		name := f.name
		if f.dir < uint64(len(dirs)) {
			name = within(dirs[f.dir].name, name)
		}
		if f.dir != 0 || enc.version < 5 { // folder 0 of DWARF 5 is the build folder itself
			name = within(buildDir, name)
		}
		if budget -= len(name); budget < 0 {
			c.section.damaged("the table before %#x has endless file names", header.pos)
		}
		t.files = append(t.files, name)
	}
}

// maxPathBytes bounds a table's names, which may all repeat one long folder.
const maxPathBytes = 32 << 20

func within(dir, name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}

type pathEntry struct {
	name string
	dir  uint64
}

// readPathsBefore5 reads a list of folders or files, which are numbered from 1.
func readPathsBefore5(c *cursor, files bool) []pathEntry {
	entries := []pathEntry{{}}
	for name := c.cstring(); len(name) > 0; name = c.cstring() {
		entry := pathEntry{name: string(name)}
		if files {
			entry.dir = c.uleb()
			c.uleb() // its time
			c.uleb() // its size
		}
		entries = append(entries, entry)
	}
	return entries
}

func (u *unit) readPaths(c *cursor, enc encoding) (entries []pathEntry) {
	const contentPath, contentDir = 1, 2
	fields := make([]field, c.u8())
	for i := range fields {
		fields[i] = field{attr: dwarf.Attr(c.uleb()), form: form(c.uleb())}
		fields[i].size = fields[i].form.size(enc)
	}
	const maxEntries = 1 << 16
	count := c.uleb()
	if count > maxEntries {
		c.section.damaged("the table before %#x claims %d files", c.pos, count)
	}
	for range count {
		var entry pathEntry
		for _, f := range fields {
			switch v := u.readValue(c, f); f.attr {
			case contentPath:
				entry.name = v.text()
			case contentDir:
				entry.dir = v.number
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

// The line program's opcodes that affect a row.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineSetColumn      = 5
	lineNegateStmt     = 6
	lineConstAddPC     = 8
	lineFixedAdvancePC = 9
	linePrologueEnd    = 10

	lineEndSequence = 1
	lineSetAddress  = 2
)

// decode runs the program, once.
func (t *lineTable) decode() *lineTable {
	if t.decoded {
		return t
	}
	t.sequences, t.index = nil, spanIndex[int]{}
	for p := t.program; !p.done(); {
		if rows := p.sequence(); len(rows) > 1 && !discarded(rows[0].address) {
			t.index.add(Range{rows[0].address, rows[len(rows)-1].address}, len(t.sequences))
			t.sequences = append(t.sequences, rows)
		}
	}
	t.index.sort()
	t.decoded = true
	return t
}

// sequence returns the rows of the next stretch of code.
func (p *lineProgram) sequence() (rows []row) {
	state := row{file: 1, line: 1, statement: p.statement}
	firstSpecial := uint8(len(p.operandCounts) + 1)
	advance := func(instructions uint64) {
		if instructions > 0 {
			state.address, state.view = state.address+instructions*uint64(p.instructionSize), 0
		}
	}
	emit := func() {
		rows = append(rows, state)
		state.prologueEnd, state.view = false, state.view+1
	}
	for !p.done() {
		switch op := p.u8(); {
		case op == lineExtended:
			switch operands := p.take(p.uleb()); operands.u8() {
			case lineEndSequence:
				return append(rows, state)
			case lineSetAddress:
				state.address, state.view = operands.uint(addressSize), 0
			}
		case op >= firstSpecial:
			advance(uint64((op - firstSpecial) / p.lineRange))
			state.line += uint32(int(p.lineBase) + int((op-firstSpecial)%p.lineRange))
			emit()
		case op == lineCopy:
			emit()
		case op == lineAdvancePC:
			advance(p.uleb())
		case op == lineAdvanceLine:
			state.line += uint32(p.sleb())
		case op == lineSetFile:
			state.file = uint32(p.uleb())
		case op == lineSetColumn:
			state.column = uint16(p.uleb())
		case op == lineNegateStmt:
			state.statement = !state.statement
		case op == lineConstAddPC:
			advance(uint64((255 - firstSpecial) / p.lineRange))
		case op == lineFixedAdvancePC:
			state.address += p.uint(2)
		case op == linePrologueEnd:
			state.prologueEnd = true
		default:
			for range p.operandCounts[op-1] {
				p.uleb()
			}
		}
	}
	return nil
}
