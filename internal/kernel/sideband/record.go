// Package sideband follows what the machine's processes do apart from hitting
// probes: fork, exec, rename, map a file, exit. It is the evidence behind
// verdicts and the key to stacks, and it misses no process however short-lived,
// as polling /proc would. The records come from a perf event that counts
// nothing and is attached to no probe.
package sideband

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/procfs"
)

// Kind is what a record tells of.
type Kind uint8

// The kinds of record.
const (
	Fork   Kind = iota + 1 // a new process or thread
	Exec                   // a process began another program, named Comm
	Rename                 // a thread took the name Comm
	Map                    // a process mapped a file, or changed a mapping's protection
	Exit                   // a thread ended
	Lost                   // some records were dropped
	// Introduce names a thread whose beginning may not have been seen.
	Introduce
)

// Record is one thing that a thread did.
type Record struct {
	Kind      Kind
	Time      int64 // CLOCK_MONOTONIC, as in the trace buffer
	PID, TID  int32
	ParentPID int32 // Fork
	ParentTID int32 // Fork
	Comm      string
	Mapping   procfs.Mapping
}

// Offsets in perf's records, which end with the time.
const (
	headerSize  = 8
	timeSize    = 8
	mapDevice   = 40
	mapInode    = 48
	mapProtect  = 64
	mapFlags    = 68
	mapPath     = 72
	commName    = 16
	taskMinimum = 24
)

var le = binary.LittleEndian

// split cuts the first record off data. It returns nil if there is no whole one.
func split(data []byte) (record, rest []byte) {
	if len(data) < headerSize {
		return nil, nil
	}
	size := int(le.Uint16(data[6:]))
	if size < headerSize+timeSize || size > len(data) {
		return nil, nil
	}
	return data[:size], data[size:]
}

// matters leaves out the bulk of the records: mappings that neither run a file's code nor, being
// writable, could come to run it without breakpoints. It keeps the vDSO, the heap and the stack.
func matters(record []byte) bool {
	if le.Uint32(record) != unix.PERF_RECORD_MMAP2 {
		return true
	}
	if len(record) <= mapPath {
		return false
	}
	is := func(name string) bool { return bytes.HasPrefix(record[mapPath:], []byte(name)) }
	return (le.Uint64(record[mapInode:]) != 0 || is(procfs.VDSO) || is(procfs.Heap) || is(procfs.Stack)) &&
		le.Uint32(record[mapProtect:])&(unix.PROT_EXEC|unix.PROT_WRITE) != 0
}

// Decode appends the records in data, as Band.Drain gave it.
func Decode(records []Record, data []byte) []Record {
	for raw, rest := split(data); raw != nil; raw, rest = split(rest) {
		if record, ok := decode(raw); ok {
			records = append(records, record)
		}
	}
	return records
}

func decode(raw []byte) (Record, bool) {
	body := raw[:len(raw)-timeSize]
	r := Record{Time: int64(le.Uint64(raw[len(body):]))}
	id := func(offset int) int32 { return int32(le.Uint32(body[offset:])) }
	switch kind := le.Uint32(raw); {
	case kind == unix.PERF_RECORD_LOST:
		r.Kind = Lost
	case (kind == unix.PERF_RECORD_FORK || kind == unix.PERF_RECORD_EXIT) && len(body) >= taskMinimum:
		r.Kind, r.PID, r.ParentPID, r.TID, r.ParentTID = Exit, id(8), id(12), id(16), id(20)
		if kind == unix.PERF_RECORD_FORK {
			r.Kind = Fork
		}
	case kind == unix.PERF_RECORD_COMM && len(body) > commName:
		r.Kind, r.PID, r.TID, r.Comm = Rename, id(8), id(12), text(body[commName:])
		if le.Uint16(raw[4:])&unix.PERF_RECORD_MISC_COMM_EXEC != 0 {
			r.Kind = Exec
		}
	case kind == introduction && len(body) > commName:
		r.Kind, r.PID, r.TID, r.Comm = Introduce, id(8), id(12), text(body[commName:])
	case kind == unix.PERF_RECORD_MMAP2 && len(body) > mapPath:
		r.Kind, r.PID, r.TID, r.Mapping = Map, id(8), id(12), decodeMapping(body)
	default:
		return Record{}, false
	}
	return r, true
}

func decodeMapping(body []byte) procfs.Mapping {
	protection := le.Uint32(body[mapProtect:])
	m := procfs.Mapping{
		Start:  le.Uint64(body[16:]),
		Offset: le.Uint64(body[32:]),
		File: procfs.FileID{
			Device: unix.Mkdev(le.Uint32(body[mapDevice:]), le.Uint32(body[mapDevice+4:])),
			Inode:  le.Uint64(body[mapInode:]),
		},
		Executable: protection&unix.PROT_EXEC != 0,
		Writable:   protection&unix.PROT_WRITE != 0,
		Shared:     le.Uint32(body[mapFlags:])&(unix.MAP_SHARED|unix.MAP_HUGETLB) != 0,
	}
	m.End = m.Start + le.Uint64(body[24:])
	m.SetPath(text(body[mapPath:]))
	return m
}

func text(data []byte) string {
	name, _, _ := bytes.Cut(data, []byte{0})
	return string(name)
}
