package elffile

import (
	"bytes"
	"debug/elf"
	"slices"
	"unsafe"
)

// Sym is one entry of a symbol table, without its name.
type Sym struct {
	Value, Size uint64
	Type        elf.SymType
	Bind        elf.SymBind
	Section     elf.SectionIndex
}

// Defined reports whether the file holds what the symbol names. An import may
// have a type and a value all the same: those of its PLT stub.
func (s Sym) Defined() bool { return s.Section != elf.SHN_UNDEF }

// Table is a symbol table, read in place. Its methods read the mapping, so
// they run under [File.Guard]. The zero Table is empty.
type Table struct {
	entries, names []byte
	versionOf      []byte // a 16-bit index for each entry
	versions       map[uint16]string
}

// Symtab returns the full symbol table, which is empty in a stripped file.
func (f *File) Symtab() (*Table, error) { return f.symtab() }

// Dynsym returns the dynamic symbol table, which is empty in a static program.
func (f *File) Dynsym() (*Table, error) { return f.dynsym() }

func (f *File) loadTable(kind elf.SectionType) (_ *Table, err error) {
	defer f.Guard(&err)()
	t := &Table{}
	if t.entries, t.names, err = f.linkedData(kind); err != nil {
		return nil, err
	}
	if kind == elf.SHT_DYNSYM {
		if err := f.loadVersions(t); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// linkedData returns the contents of the first section of a kind, and those of
// the section that it links to. Both are empty if there is none.
func (f *File) linkedData(kind elf.SectionType) (data, linked []byte, err error) {
	i := slices.IndexFunc(f.sections, func(s *Section) bool { return s.Type == kind })
	if i < 0 {
		return nil, nil, nil
	}
	s := f.sections[i]
	if int(s.link) >= len(f.sections) {
		return nil, nil, f.Damaged("%s links to a section that does not exist", s.Name)
	}
	if data, err = s.Data(); err != nil {
		return nil, nil, err
	}
	linked, err = f.sections[s.link].Data()
	return data, linked, err
}

// Append adds a global function, to make a table of symbols that a file keeps in another form.
func (t *Table) Append(name string, addr, size uint64) {
	t.entries = le.AppendUint32(t.entries, uint32(len(t.names)))
	t.entries = append(t.entries, elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), 0)
	t.entries = le.AppendUint16(t.entries, uint16(elf.SHN_ABS))
	t.entries = le.AppendUint64(le.AppendUint64(t.entries, addr), size)
	t.names = append(append(t.names, name...), 0)
}

// Len returns the number of entries.
func (t *Table) Len() int { return len(t.entries) / elf.Sym64Size }

// At returns entry i.
func (t *Table) At(i int) Sym {
	e := t.entries[i*elf.Sym64Size:][:elf.Sym64Size]
	return Sym{
		Value: le.Uint64(e[8:]), Size: le.Uint64(e[16:]),
		Type: elf.ST_TYPE(e[4]), Bind: elf.ST_BIND(e[4]), Section: elf.SectionIndex(le.Uint16(e[6:])),
	}
}

func (t *Table) nameOffset(i int) uint32 { return le.Uint32(t.entries[i*elf.Sym64Size:]) }

// Name returns a copy of the name of entry i.
func (t *Table) Name(i int) string { return string(cString(t.names, uint64(t.nameOffset(i)))) }

// PeekName is Name without the copy, for scans. The result aliases the mapping
// and must not be kept.
func (t *Table) PeekName(i int) string {
	name := cString(t.names, uint64(t.nameOffset(i)))
	return unsafe.String(unsafe.SliceData(name), len(name))
}

// Containing returns, in order, the entries whose name contains text. It
// searches the string table as one block, which is many times faster than
// looking at each name.
func (t *Table) Containing(text string) []int {
	// A name may be the tail of a longer one, so it can start anywhere from
	// the beginning of a string up to a match.
	var firsts, lasts []uint32
	needle := []byte(text)
	for from := 0; from < len(t.names); {
		found := bytes.Index(t.names[from:], needle)
		if found < 0 {
			break
		}
		first := from + bytes.LastIndexByte(t.names[from:from+found], 0) + 1
		whole := cString(t.names, uint64(first))
		firsts = append(firsts, uint32(first))
		lasts = append(lasts, uint32(first+max(0, bytes.LastIndex(whole, needle))))
		from = first + len(whole) + 1
	}
	if len(firsts) == 0 {
		return nil
	}
	var entries []int
	for i := range t.Len() {
		offset := t.nameOffset(i)
		if at, _ := slices.BinarySearch(lasts, offset); at < len(lasts) && firsts[at] <= offset {
			entries = append(entries, i)
		}
	}
	return entries
}

// Version returns the version of a dynamic symbol, if it has one, and whether
// that is the default version, which new programs link to.
func (t *Table) Version(i int) (version string, isDefault bool) {
	const hidden = 0x8000
	if 2*i+2 > len(t.versionOf) {
		return "", true
	}
	index := le.Uint16(t.versionOf[2*i:])
	return t.versions[index&^hidden], index&hidden == 0
}

func (f *File) loadVersions(t *Table) (err error) {
	if t.versionOf, _, err = f.linkedData(elf.SHT_GNU_VERSYM); err != nil {
		return err
	}
	definitions, names, err := f.linkedData(elf.SHT_GNU_VERDEF)
	if err != nil {
		return err
	}
	const verdefSize, baseVersion = 20, 1
	t.versions = map[uint16]string{}
	for len(definitions) >= verdefSize {
		index := le.Uint16(definitions[4:])
		aux, next := uint64(le.Uint32(definitions[12:])), uint64(le.Uint32(definitions[16:]))
		if aux+4 > uint64(len(definitions)) || next > uint64(len(definitions)) {
			return f.Damaged("a symbol version runs past the end of its section")
		}
		if index > baseVersion {
			t.versions[index] = string(cString(names, uint64(le.Uint32(definitions[aux:]))))
		}
		if next == 0 {
			break
		}
		definitions = definitions[next:]
	}
	return nil
}
