package gotable

import (
	"bytes"
	"encoding/binary"
)

// The layout of what tells of inlining, since Go 1.20.
const (
	// These are in the table's header.
	namesAt, stepsAt = 32, 56
	// A function's description ends with two lists of offsets: of tables that give a number
	// for each instruction, and of other data. One item in each is about inlining.
	tableCountAt, dataCountAt, listsAt = 28, 43, 44
	inlineTable, inlineData            = 2, 3
	// That data has an item for each inlined call.
	callSize, callNameAt, callPlaceAt = 16, 4, 8
)

// InlinedCall is a call that the compiler replaced by the function's code.
type InlinedCall struct {
	Function string
	// From is the address of an instruction that has the line of the call.
	From uint64
}

// InlinedAt returns the calls that are inlined at addr, innermost first.
func (t *Table) InlinedAt(addr uint64) (calls []InlinedCall) {
	const deepest = 100
	entry, description := t.functionAt(addr)
	if len(description) < listsAt || t.data[0] != go120 {
		return nil
	}
	steps, tree := t.inliningOf(description)
	for len(calls) < deepest {
		index := numberAt(steps, addr-entry, uint64(t.data[quantumAt]))
		if index < 0 {
			break
		}
		call, err := t.file.Bytes(tree+uint64(index)*callSize, callSize)
		if err != nil {
			return nil
		}
		addr = entry + uint64(le.Uint32(call[callPlaceAt:]))
		calls = append(calls, InlinedCall{t.nameAt(le.Uint32(call[callNameAt:])), addr})
	}
	return calls
}

// inliningOf returns a function's table of the innermost inlined call at each instruction,
// and the address of its list of such calls. The table is nil if it has none.
func (t *Table) inliningOf(description []byte) (steps []byte, tree uint64) {
	const absent = 1<<32 - 1
	tables, lists := uint64(le.Uint32(description[tableCountAt:])), description[listsAt:]
	if tables <= inlineTable || description[dataCountAt] <= inlineData || 4*(tables+inlineData+1) > uint64(len(lists)) {
		return nil, 0
	}
	table, data := le.Uint32(lists[4*inlineTable:]), le.Uint32(lists[4*(tables+inlineData):])
	base := t.parts().functionData
	if table == 0 || data == absent || base == 0 {
		return nil, 0
	}
	return t.within(stepsAt, table), base + uint64(data)
}

// within returns the bytes from an offset in the part of the table that a word of its header leads to.
func (t *Table) within(headerAt int, offset uint32) []byte {
	part := t.data[min(le.Uint64(t.data[headerAt:]), uint64(len(t.data))):]
	return part[min(int(offset), len(part)):]
}

func (t *Table) nameAt(offset uint32) string {
	name, _, _ := bytes.Cut(t.within(namesAt, offset), []byte{0})
	return string(name)
}

// numberAt returns a table's number for the instruction at an offset in its function, or -1.
// Each step of the table changes the number, and says for how many quanta of code that holds.
func numberAt(steps []byte, offset, quantum uint64) int64 {
	number := int64(-1)
	for end := uint64(0); ; {
		change, size := binary.Varint(steps)
		if size <= 0 || change == 0 && end > 0 {
			return -1
		}
		length, more := binary.Uvarint(steps[size:])
		if more <= 0 {
			return -1
		}
		number, end, steps = number+change, end+length*quantum, steps[size+more:]
		if offset < end {
			return number
		}
	}
}
