package jit

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"time"
)

// A jitdump file is a header and then records, each of which begins with its kind, its size and its time.
const (
	dumpMagic      = 0x4a695444
	dumpHeaderSize = 40
	headerSizeAt   = 8
	headerFlagsAt  = 32
	countsCycles   = 1 // the flag for times that are the processor's

	recordHeaderSize = 16
	recordSizeAt     = 4
	recordTimeAt     = 8

	loadRecord, moveRecord = 0, 1
	// Both go on with a process, a thread and a mapping. Then a load has its code's address, size
	// and number, and the name. A move has the old address, the new one, and the size.
	codeAt = 32
	nameAt = 56
)

var le = binary.LittleEndian

// readDump reads whole records. A damaged one ends the file's use.
func (r *reading) readDump() {
	var header [dumpHeaderSize]byte
	if _, err := r.file.ReadAt(header[:], 0); err != nil || le.Uint32(header[:]) != dumpMagic {
		return
	}
	hasTimes := le.Uint64(header[headerFlagsAt:])&countsCycles == 0
	r.Next.Offset = max(r.Next.Offset, int64(le.Uint32(header[headerSizeAt:])), dumpHeaderSize)
	start, records := r.Next.Offset, bufio.NewReaderSize(r.rest(), 64<<10)
	for len(r.Functions) < MaxFunctions && r.Next.Offset-start < maxRead-nameAt-MaxName {
		record, _ := records.Peek(nameAt + MaxName) // or as much as there is
		if len(record) < recordHeaderSize {
			return
		}
		size := int64(le.Uint32(record[recordSizeAt:]))
		if size < recordHeaderSize || size > r.size-r.Next.Offset {
			return
		}
		r.readRecord(record[:min(size, int64(len(record)))], hasTimes)
		r.Next.Offset += size
		_, _ = records.Discard(int(size)) // if it runs past this read, the loop ends
	}
	r.More = true
}

func (r *reading) readRecord(record []byte, hasTime bool) {
	if len(record) < nameAt {
		return
	}
	word := func(n int) uint64 { return le.Uint64(record[codeAt+8*n:]) }
	f := Function{After: r.after, By: r.by}
	// A time in the future is on some other clock.
	if at := int64(le.Uint64(record[recordTimeAt:])); hasTime && at > 0 && at < r.now+int64(time.Second) {
		f.After, f.By = at, at
	}
	switch le.Uint32(record) {
	case loadRecord:
		name, _, _ := bytes.Cut(record[nameAt:], []byte{0})
		f.Start, f.Size, f.Name = word(0), word(1), string(name)
	case moveRecord:
		f.MovedFrom, f.Start, f.Size = word(0), word(1), word(2)
	default:
		return
	}
	r.Functions = append(r.Functions, f)
}
