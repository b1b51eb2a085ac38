package elffile

import (
	"debug/elf"
	"iter"
	"strings"
)

// Dependencies is what a file asks of the dynamic loader.
type Dependencies struct {
	// Name is the one by which other files ask for this library, or empty.
	Name   string
	Needed []string
	// SearchPath is DT_RUNPATH and DT_RPATH, with $ORIGIN left as it is.
	SearchPath []string
}

// Dependencies reads the dynamic section.
func (f *File) Dependencies() (deps Dependencies, err error) {
	defer f.Guard(&err)()
	entries, names, err := f.linkedData(elf.SHT_DYNAMIC)
	for tag, value := range dynamicTags(entries) {
		switch tag {
		case elf.DT_SONAME:
			deps.Name = string(cString(names, value))
		case elf.DT_NEEDED:
			deps.Needed = append(deps.Needed, string(cString(names, value)))
		case elf.DT_RUNPATH, elf.DT_RPATH:
			deps.SearchPath = append(deps.SearchPath, strings.Split(string(cString(names, value)), ":")...)
		default:
		}
	}
	return deps, err
}

func dynamicTags(entries []byte) iter.Seq2[elf.DynTag, uint64] {
	const entrySize = 16
	return func(yield func(elf.DynTag, uint64) bool) {
		for rest := entries; len(rest) >= entrySize; rest = rest[entrySize:] {
			tag := elf.DynTag(le.Uint64(rest))
			if tag == elf.DT_NULL || !yield(tag, le.Uint64(rest[8:])) {
				return
			}
		}
	}
}

// recoverSections describes, for a file whose section headers were removed,
// the sections that the program headers still lead to.
func (f *File) recoverSections() {
	f.addSection(elf.SectionHeader{})
	for _, p := range f.segments {
		switch p.Type {
		case elf.PT_NOTE:
			f.addSection(elf.SectionHeader{
				Name: ".note", Type: elf.SHT_NOTE, Offset: p.Off, Size: p.Filesz, FileSize: p.Filesz, Addralign: p.Align,
			})
		case elf.PT_GNU_EH_FRAME:
			f.addLoaded(".eh_frame_hdr", elf.SHT_PROGBITS, p.Vaddr, p.Filesz, 0)
		case elf.PT_DYNAMIC:
			f.recoverDynamic(p)
		default:
		}
	}
}

func (f *File) recoverDynamic(p elf.ProgHeader) {
	entries, _ := f.span(p.Off, p.Filesz)
	tags := map[elf.DynTag]uint64{}
	for tag, value := range dynamicTags(entries) {
		tags[tag] = value
	}
	const verdefRoom = 64 // a definition, its name and its parents
	names, count := uint32(len(f.sections)), f.countDynamicSymbols(tags)
	f.addLoaded(".dynstr", elf.SHT_STRTAB, tags[elf.DT_STRTAB], tags[elf.DT_STRSZ], 0)
	f.addLoaded(".dynamic", elf.SHT_DYNAMIC, p.Vaddr, p.Filesz, names)
	f.addLoaded(".dynsym", elf.SHT_DYNSYM, tags[elf.DT_SYMTAB], count*elf.Sym64Size, names)
	f.addLoaded(".gnu.version", elf.SHT_GNU_VERSYM, tags[elf.DT_VERSYM], count*2, 0)
	f.addLoaded(".gnu.version_d", elf.SHT_GNU_VERDEF, tags[elf.DT_VERDEF], tags[elf.DT_VERDEFNUM]*verdefRoom, names)
	f.addLoaded(".rela.dyn", elf.SHT_RELA, tags[elf.DT_RELA], tags[elf.DT_RELASZ], 0)
	f.addLoaded(".rela.plt", elf.SHT_RELA, tags[elf.DT_JMPREL], tags[elf.DT_PLTRELSZ], 0)
}

func (f *File) addLoaded(name string, kind elf.SectionType, addr, size uint64, link uint32) {
	data, ok := f.loaded(addr)
	if !ok || addr == 0 {
		return
	}
	offset, _ := f.OffsetOf(addr)
	size = min(size, uint64(len(data)))
	f.addSection(elf.SectionHeader{
		Name: name, Type: kind, Flags: elf.SHF_ALLOC, Addr: addr, Offset: offset, Size: size, FileSize: size, Link: link,
	})
}

// countDynamicSymbols finds the length of the dynamic symbol table, which only
// its hash table records.
func (f *File) countDynamicSymbols(tags map[elf.DynTag]uint64) uint64 {
	if addr, ok := tags[elf.DT_HASH]; ok {
		hash, _ := f.loaded(addr)
		return uint64(le.Uint32(hash[4:]))
	}
	addr, ok := tags[elf.DT_GNU_HASH]
	if !ok {
		return 0
	}
	hash, _ := f.loaded(addr)
	bucketCount, first, bloomWords := uint64(le.Uint32(hash)), uint64(le.Uint32(hash[4:])), uint64(le.Uint32(hash[8:]))
	buckets := hash[16+8*bloomWords:]
	var last uint64
	for i := range bucketCount {
		last = max(last, uint64(le.Uint32(buckets[4*i:])))
	}
	if last < first {
		return first
	}
	// The low bit marks the end of a chain.
	for chains := buckets[4*bucketCount:]; le.Uint32(chains[4*(last-first):])&1 == 0; {
		last++
	}
	return last + 1
}
