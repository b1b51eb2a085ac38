package tracetext

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is far longer than any event. A longer line is read in pieces.
const maxLine = 1 << 20

// scanLines returns a scanner of the lines of text, however they end. After a
// byte-order mark the text may be UTF-16, which is what
// `ssh phone cat trace > file` writes in Windows PowerShell.
func scanLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Split(splitLine)
	return lines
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
