package gotable

import (
	"bytes"
	"encoding/binary"
	"iter"
	"unicode/utf8"

	"probesh/internal/binary/elffile"
)

// The layout of the descriptor that the runtime has for each type.
const (
	// TypeHashAt is where a descriptor has the hash by which Types.Names knows it.
	TypeHashAt = 16

	flagsAt, alignAt, fieldAlignAt, kindAt, nameAt = 20, 21, 22, 23, 40
	fieldsAt, fieldCountAt, structSize             = 56, 64, 80
	fieldSize, fieldOffsetAt                       = 24, 16

	// Only a type with the flag uncommon can have methods. A type shares its name
	// with the pointer to it, and the flag extraStar says to leave the star off.
	uncommon, extraStar            = 1, 2
	kindMask, structKind, lastKind = 31, 25, 26
)

// Types is the part of a program that holds its types' descriptors and names.
type Types struct {
	file  *elffile.File
	start uint64
	data  []byte
}

// Types reports false if the program does not show where they are. A nil Table has none.
func (t *Table) Types() (Types, bool) {
	if t == nil {
		return Types{}, false
	}
	start, end := t.parts().types, t.parts().typesEnd
	section, ok := t.file.SectionAt(start)
	if !ok || start == 0 {
		return Types{}, false
	}
	data, err := section.Data()
	if err != nil || start-section.Addr > uint64(len(data)) {
		return Types{}, false
	}
	data = data[start-section.Addr:]
	if end > start {
		data = data[:min(end-start, uint64(len(data)))]
	}
	return Types{t.file, start, data}, true
}

// parts has addresses that the runtime's moduledata gives, or zeros.
type parts struct{ types, typesEnd, functionData uint64 }

func (t *Table) findParts() parts {
	module, ok := t.module()
	if !ok {
		return parts{}
	}
	word := func(n uint64) uint64 { return pointerAt(t.file, module+t.moduleTypesAt+8*n) }
	if word(1) < word(0) { // Go 1.27 put a length here, and two more words after the end
		return parts{word(0), word(2), word(6)}
	}
	return parts{word(0), word(1), word(3)}
}

// module returns the address of the runtime's moduledata, which begins with
// that of the function table.
func (t *Table) module() (uint64, bool) {
	if section, ok := t.file.Section(".go.module"); ok {
		return section.Addr, true
	}
	section, ok := t.file.Section(".noptrdata")
	if !ok {
		return 0, false
	}
	data, _ := section.Data() // without it, nothing is found
	at := bytes.Index(data, le.AppendUint64(nil, t.address))
	return section.Addr + uint64(at), at >= 0
}

// pointerAt returns 0 if the file is damaged there.
func pointerAt(f *elffile.File, addr uint64) uint64 {
	slot, _ := f.SlotAt(addr)
	return slot.Target
}

// descriptors yields the offset of each descriptor, and of some data that
// looks like one: nothing lists them all.
func (t Types) descriptors() iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := int(-t.start % 8); at+nameAt+8 <= len(t.data); at += 8 {
			kind, align := t.data[at+kindAt]&kindMask, t.data[at+alignAt]
			aligned := align != 0 && align <= 8 && align&(align-1) == 0 && align == t.data[at+fieldAlignAt]
			if aligned && kind != 0 && kind <= lastKind && !yield(at) {
				return
			}
		}
	}
}

// name returns the name at an offset, or nothing if none can be there.
func (t Types) name(offset uint64) []byte {
	const longest = 4096
	if offset >= uint64(len(t.data)) {
		return nil
	}
	rest := t.data[offset+1:] // past its flags
	length, size := binary.Uvarint(rest)
	if size <= 0 || length > min(longest, uint64(len(rest)-size)) {
		return nil
	}
	return rest[size:][:length]
}

func (t Types) nameOf(descriptor int) []byte {
	name := t.name(uint64(le.Uint32(t.data[descriptor+nameAt:])))
	if t.data[descriptor+flagsAt]&extraStar != 0 {
		return bytes.TrimPrefix(name, []byte("*"))
	}
	return name
}

// Names returns the names of types, as %T prints them, by their hashes. With
// methodsOnly it leaves out types that cannot have a method.
func (t Types) Names(methodsOnly bool) map[uint32]string {
	names := map[uint32]string{}
	for at := range t.descriptors() {
		name, hash := t.nameOf(at), le.Uint32(t.data[at+TypeHashAt:])
		switch other, taken := names[hash]; {
		case len(name) == 0, !utf8.Valid(name), methodsOnly && t.data[at+flagsAt]&uncommon == 0:
		case taken && other != string(name):
			names[hash] = other + " or " + string(name)
		default:
			names[hash] = string(name)
		}
	}
	return names
}

// Scheduler has the offsets of some fields in the runtime's own structures, which change
// from release to release. One that was not found is 0.
type Scheduler struct {
	// These are in the record of a goroutine: its id, its thread's record, and the registers
	// that were saved when it last left its stack.
	ID, Thread, SavedPC, SavedFramePointer int64
	// Current is in the record of a thread: the program's goroutine that it runs.
	Current int64
}

// Scheduler reads the descriptors of the runtime's structures.
func (t Types) Scheduler() Scheduler {
	const goroutine, thread, registers = "runtime.g", "runtime.m", "runtime.gobuf"
	fields := map[string]map[string]int64{goroutine: nil, thread: nil, registers: nil}
	for at := range t.descriptors() {
		if t.data[at+kindAt]&kindMask != structKind || at+structSize > len(t.data) {
			continue
		}
		if found, wanted := fields[string(t.nameOf(at))]; wanted && found == nil {
			fields[string(t.nameOf(at))] = t.fieldsOf(at)
		}
	}
	g := fields[goroutine]
	// Go 1.18 doubles each offset. This field has never moved, and shows that.
	const guardAt = 16
	scale := max(1, g["stackguard0"]/guardAt)
	s := Scheduler{ID: g["goid"] / scale, Thread: g["m"] / scale, Current: fields[thread]["curg"] / scale}
	if saved := fields[registers]; saved != nil {
		s.SavedPC, s.SavedFramePointer = (g["sched"]+saved["pc"])/scale, (g["sched"]+saved["bp"])/scale
	}
	return s
}

// fieldsOf returns the offsets of a struct's fields by their names, or nil.
func (t Types) fieldsOf(descriptor int) map[string]int64 {
	const mostFields = 256
	fields, count := pointerAt(t.file, t.start+uint64(descriptor+fieldsAt)), le.Uint64(t.data[descriptor+fieldCountAt:])
	first := fields - t.start
	if count > mostFields || first > uint64(len(t.data)) || count*fieldSize > uint64(len(t.data))-first {
		return nil
	}
	offsets := map[string]int64{}
	for i := range count {
		name := t.name(pointerAt(t.file, fields+i*fieldSize) - t.start)
		offsets[string(name)] = int64(le.Uint64(t.data[first+i*fieldSize+fieldOffsetAt:]))
	}
	return offsets
}
