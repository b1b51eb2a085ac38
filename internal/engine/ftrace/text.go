package ftrace

import (
	"bytes"
	"unsafe"

	"probesh/internal/engine/collect"
	"probesh/internal/trace"
)

// cutMark ends a string of which only the start was copied.
const cutMark = "..."

// text reads a string from its bytes in a record, and says whether it was cut.
func (v *value) text(data, record []byte) (text trace.Value, cut bool) {
	length := uint64(len(data))
	if v.length.present() {
		length = v.length.read(record)
	} else if end := bytes.IndexByte(data, 0); end >= 0 {
		length = uint64(end)
	}
	if v.Type.Size > 0 {
		length = min(length, uint64(v.Type.Size))
	}
	limit := len(data)
	if v.limit > 0 {
		limit = min(limit, v.limit)
	}
	switch {
	case length > uint64(limit):
		return trace.StringValue(string(data[:limit]) + cutMark), true
	case length == 0 && v.preceding.present() && !v.wasReadable(data, record):
		return trace.Value{}, false
	}
	return trace.StringValue(unsafe.String(unsafe.SliceData(data), length)), false // the builder copies it
}

// wasReadable says whether anything but zeros was copied from the page on which a string
// begins. Zeros are also what the kernel gives for memory that it cannot read.
func (v *value) wasReadable(data, record []byte) bool {
	const page = 4096
	inPage := int((v.pointers[0].read(record) + uint64(v.displacement)) % page)
	before := record[v.preceding.offset:][:v.preceding.size]
	return !isZeros(data[:min(len(data), page-inPage)]) || !isZeros(before[max(0, len(before)-inPage):])
}

func isZeros(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }

// warnOfCutStrings speaks once, of a string that was cut where the user did not ask.
func (e *Source) warnOfCutStrings() {
	var at int
	e.recorder.With(func(*collect.Intake) { at = e.reader.shortestCut })
	if at == 0 || at == e.settings.StringBytes || e.warnedOfCut {
		return
	}
	e.warnedOfCut = true
	e.console.Warn("string_cut", "a string was cut after %d bytes, and ends in %q; with configure(string_bytes=...), "+
		"ftrace has room for up to 3,000 bytes in a call, and the bpf engine for more", at, cutMark)
}
