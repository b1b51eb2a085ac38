package stacks

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"probesh/internal/binary/machine"
)

// perfMap is what a process has written to /tmp/perf-PID.map about the code that
// it generates: a line "START SIZE NAME" for each function, with the numbers in
// hexadecimal. The file only grows, and a later line wins over an earlier one.
type perfMap struct {
	pid       int32
	functions []generated
	size      int64     // of the whole lines that have been read
	staleAt   time.Time // when it is due to be read again
	looked    map[uint64]lookup
}

type generated struct {
	start, size uint64
	name        string
}

// lookup is the name of an address, by the first so many functions.
type lookup struct {
	name      string
	functions int
}

// maxPerfMap bounds the memory that one process's map can take.
const maxPerfMap = 128 << 20

// nameAt returns the name of the generated function that holds addr, or nothing.
func (m *perfMap) nameAt(files machine.Files, addr uint64) string {
	_, askedBefore := m.looked[addr]
	mayBeNewCode := !askedBefore && m.size > 0
	if time.Now().After(m.staleAt) || m.find(addr) == "" && mayBeNewCode {
		m.refresh(files)
	}
	return m.find(addr)
}

func (m *perfMap) find(addr uint64) string {
	last, askedBefore := m.looked[addr]
	if askedBefore && last.functions == len(m.functions) {
		return last.name
	}
	for _, f := range slices.Backward(m.functions[last.functions:]) {
		if addr-f.start < f.size {
			last.name = f.name
			break
		}
	}
	m.looked[addr] = lookup{last.name, len(m.functions)}
	return last.name
}

// refresh reads the lines that are new. The longer that takes, as over a slow
// link, the later it is due again, so that it never takes much of the time.
func (m *perfMap) refresh(files machine.Files) {
	const soonest, waitForEachTaken = 5 * time.Millisecond, 20
	var lastRead time.Duration
	for more := true; more && m.size < maxPerfMap; {
		began := time.Now()
		text, _ := files.PerfMap(m.pid, m.size) // code whose map cannot be read has no names
		lastRead = time.Since(began)
		whole := text[:bytes.LastIndexByte(text, '\n')+1]
		m.add(string(whole))
		more = len(text) >= machine.MaxPerfMapRead && len(whole) > 0
	}
	m.staleAt = time.Now().Add(max(soonest, waitForEachTaken*lastRead))
}

func (m *perfMap) add(lines string) {
	m.size += int64(len(lines))
	for line := range strings.Lines(lines) {
		start, rest, startOK := cutHex(line)
		size, rest, sizeOK := cutHex(rest)
		if name := strings.TrimSpace(rest); startOK && sizeOK && name != "" {
			m.functions = append(m.functions, generated{start, size, name})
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
