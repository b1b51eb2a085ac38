// Package gotable reads the tables of functions and of types that every Go
// program carries for its own use, and that stripping does not remove.
package gotable

import (
	"bytes"
	"debug/gosym"
	"encoding/binary"
	"sort"
	"sync"

	"probesh/internal/binary/elffile"
)

// The layout of the table's header, and of the runtime's moduledata, since Go 1.18.
const (
	headerSize       = 72
	quantumAt        = 6
	functionsAt      = 8
	textStartAt      = 24
	functionTableAt  = 64
	moduleTextAt     = 176
	moduleTypesAt    = 296
	functionItemSize = 8
)

// The first byte of the table, by the release that brought in its format.
const go118, go120 = 0xf0, 0xf1

var le = binary.LittleEndian

// Table is the function table of one program. Its methods read the file's
// mapping, so they run under its guard.
type Table struct {
	file *elffile.File
	data []byte // from the header on
	// address is the table's own. The code lies from start to end.
	address, start, end uint64
	moduleTypesAt       uint64
	// items has the offset of each of count functions, and of its description, which follows them.
	items  []byte
	count  int
	parsed func() (*gosym.Table, error)
	parts  func() parts
}

// Find returns the table in f, if f was built by Go 1.18 or later.
func Find(f *elffile.File) (*Table, bool) {
	data, addr, ok := locate(f)
	if !ok {
		return nil, false
	}
	start := textStart(f, addr)
	count, items := le.Uint64(data[functionsAt:]), le.Uint64(data[functionTableAt:])
	if start == 0 || items > uint64(len(data)) || count >= (uint64(len(data))-items)/functionItemSize {
		return nil, false
	}
	// The item after the last function holds the end of the code.
	end := start + uint64(le.Uint32(data[items+count*functionItemSize:]))
	t := &Table{file: f, data: data, address: addr, start: start, end: end, moduleTypesAt: moduleTypesAt}
	t.items, t.count = data[items:], int(count)
	if data[0] == go118 {
		t.moduleTypesAt -= 16 // it lacks the bounds of the coverage counters
	}
	t.parsed = sync.OnceValues(func() (*gosym.Table, error) {
		return gosym.NewTable(nil, gosym.NewLineTable(data, start))
	})
	t.parts = sync.OnceValue(t.findParts)
	return t, true
}

func locate(f *elffile.File) (data []byte, addr uint64, ok bool) {
	if _, isGo := f.Section(".go.buildinfo"); !isGo {
		return nil, 0, false
	}
	quantum := byte(1)
	if f.Arch == elffile.ARM64 {
		quantum = 4
	}
	// A C linker merges the table into .data.rel.ro.
	for _, name := range []string{".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"} {
		section, ok := f.Section(name)
		if !ok {
			continue
		}
		data, _ := section.Data() // without it, the next section is tried
		for _, version := range []byte{go120, go118} {
			magic := []byte{version, 0xff, 0xff, 0xff, 0, 0, quantum, 8}
			if at := bytes.Index(data, magic); at >= 0 && len(data)-at >= headerSize {
				return data[at:], section.Addr + uint64(at), true
			}
		}
	}
	return nil, 0, false
}

// textStart returns the address that the table's offsets count from. Go 1.26
// moved it from the table's header to a section of its own.
func textStart(f *elffile.File, table uint64) uint64 {
	word := table + textStartAt
	if module, ok := f.Section(".go.module"); ok {
		word = module.Addr + moduleTextAt
	}
	return pointerAt(f, word)
}

// Covers reports whether addr is in Go code. A nil Table covers nothing.
func (t *Table) Covers(addr uint64) bool { return t != nil && t.start <= addr && addr < t.end }

// ArgumentBytes returns how much of its caller's frame the function at entry has for
// its parameters and results.
func (t *Table) ArgumentBytes(entry uint64) (size int64, ok bool) {
	const argumentBytesAt = 8
	start, description := t.functionAt(entry)
	if start != entry || len(description) < argumentBytesAt+4 {
		return 0, false
	}
	return int64(int32(le.Uint32(description[argumentBytesAt:]))), true
}

// functionAt returns the entry of the function that holds addr, and the bytes that begin
// with its description. Those are nil if addr is not in Go code.
func (t *Table) functionAt(addr uint64) (entry uint64, description []byte) {
	if !t.Covers(addr) {
		return 0, nil
	}
	entryOf := func(i int) uint64 { return t.start + uint64(le.Uint32(t.items[i*functionItemSize:])) }
	item := sort.Search(t.count, func(i int) bool { return entryOf(i) > addr }) - 1
	if item < 0 {
		return 0, nil
	}
	at := int(le.Uint32(t.items[item*functionItemSize+4:]))
	return entryOf(item), t.items[min(at, len(t.items)):]
}

// Symbols returns the functions as a symbol table.
func (t *Table) Symbols() (*elffile.Table, error) {
	parsed, err := t.parsed()
	if err != nil {
		return nil, err
	}
	table := &elffile.Table{}
	for _, f := range parsed.Funcs {
		table.Append(f.Name, f.Entry, f.End-f.Entry)
	}
	return table, nil
}

// EntryOf returns the address of a function, or 0 if the program has none of that name.
func (t *Table) EntryOf(name string) uint64 {
	if t == nil {
		return 0
	}
	if parsed, err := t.parsed(); err == nil {
		if function := parsed.LookupFunc(name); function != nil {
			return function.Entry
		}
	}
	return 0
}

// LineAt returns the source line of the instruction at addr.
func (t *Table) LineAt(addr uint64) (file string, line int) {
	parsed, err := t.parsed()
	if err != nil {
		return "", 0
	}
	file, line, _ = parsed.PCToLine(addr)
	return file, line
}
