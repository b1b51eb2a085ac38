package jit

import (
	"bufio"
	"errors"
	"strconv"
	"strings"
)

// readPerfMap reads whole lines of the form "START SIZE NAME", with the numbers in hexadecimal.
func (r *reading) readPerfMap() {
	start, lines := r.Next.Offset, bufio.NewReader(r.rest())
	for len(r.Functions) < MaxFunctions {
		line, size, whole := readLine(lines)
		if !whole {
			// A line as long as a whole read ends the file's use.
			r.More = r.size-start > maxRead && r.Next.Offset > start
			return
		}
		r.Next.Offset += size
		address, rest, hasAddress := cutHex(line)
		length, rest, hasLength := cutHex(rest)
		if name := strings.TrimSpace(rest); hasAddress && hasLength && name != "" {
			name = strings.Clone(name[:min(len(name), MaxName)])
			r.Functions = append(r.Functions, Function{Start: address, Size: length, Name: name, After: r.after, By: r.by})
		}
	}
	r.More = true
}

// readLine returns as much of a line as the reader's buffer holds, and the size of all of it.
func readLine(lines *bufio.Reader) (start string, size int64, whole bool) {
	for {
		part, err := lines.ReadSlice('\n')
		if size == 0 {
			start = string(part)
		}
		if size += int64(len(part)); !errors.Is(err, bufio.ErrBufferFull) {
			return start, size, err == nil
		}
	}
}

// cutHex reads the number that text begins with, and returns what follows it.
func cutHex(text string) (number uint64, rest string, ok bool) {
	text = strings.TrimLeft(text, " \t")
	end := max(0, strings.IndexAny(text, " \t"))
	number, err := strconv.ParseUint(strings.TrimPrefix(text[:end], "0x"), 16, 64)
	return number, text[end:], err == nil
}
