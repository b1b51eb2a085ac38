package tracetext

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"unicode/utf16"
)

// maxLine is far longer than any event. A longer line is read in pieces.
const maxLine = 1 << 20

// scanLines returns a scanner of the lines of text, however they end.
func scanLines(r io.Reader) (*bufio.Scanner, error) {
	r, err := asUTF8(bufio.NewReader(r))
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Split(splitLine)
	return lines, nil
}

// splitLine ends a line at LF, CRLF or CR. It takes CR CR LF, which comes of
// copying CRLF text through a terminal, as one end too.
func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	mustEnd := atEOF || len(data) >= maxLine
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 {
		if !mustEnd || len(data) == 0 {
			return 0, nil, nil
		}
		return len(data), data, nil
	}
	switch rest := bytes.TrimLeft(data[end:], "\r"); {
	case len(rest) == 0 && !mustEnd:
		return 0, nil, nil
	case len(rest) > 0 && rest[0] == '\n':
		return len(data) - len(rest) + 1, data[:end], nil
	default:
		return len(data) - len(rest), data[:end], nil
	}
}

// asUTF8 converts UTF-16, which is what `ssh phone cat trace > file` writes in
// Windows PowerShell.
func asUTF8(in *bufio.Reader) (io.Reader, error) {
	var order binary.ByteOrder
	switch mark, _ := in.Peek(2); string(mark) {
	case "\xff\xfe":
		order = binary.LittleEndian
	case "\xfe\xff":
		order = binary.BigEndian
	default:
		return in, nil
	}
	raw, err := io.ReadAll(in)
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = order.Uint16(raw[2*i:])
	}
	return bytes.NewBufferString(string(utf16.Decode(units))), err
}
