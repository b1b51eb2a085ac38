package jit

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// follower reads a file in memory as it changes.
type follower struct {
	Table
	format Format
}

// see reads contents that were written at one time, at another.
func (f *follower) see(contents []byte, written, now int64) {
	state := Cursor{Inode: 1, Offset: int64(len(contents)), Changed: written, Time: now}
	for more := true; more; {
		batch := readFrom(bytes.NewReader(contents), f.format, f.Cursor, state, written)
		f.Add(batch)
		more = batch.More
	}
}

func (f *follower) expect(t *testing.T, addr uint64, when int64, want string) {
	t.Helper()
	if got := f.NameAt(addr, when); got != want {
		t.Errorf("at time %d, %#x is in %q, not %q", when, addr, got, want)
	}
}

func TestAPerfMapIsFollowedAsItGrows(t *testing.T) {
	text := strings.Repeat("1 1 filler\n", 2*MaxFunctions) + "not a line\n\n0x100 0x10  first one\r\n200 10 sec"
	f := follower{format: PerfMap}
	f.see([]byte(text), 10, 20)
	f.expect(t, 0x10f, 5, "first one")
	f.expect(t, 0x110, 15, "")
	f.expect(t, 0x200, 15, "")
	f.see([]byte(text+"ond\n108 4 in its place\n"), 30, 40)
	f.expect(t, 0x200, 25, "second")
	f.expect(t, 0x108, 15, "first one")
	f.expect(t, 0x108, 25, "") // it may have been either
	f.expect(t, 0x108, 35, "in its place")
	f.expect(t, 0x10f, 35, "first one")
}

func TestARewrittenPerfMapIsReadAgain(t *testing.T) {
	for _, next := range []string{"100 10 new\n", "100 10 new\n300 10 last\n", "100 10 new\n300 10 a much longer one\n"} {
		f := follower{format: PerfMap}
		f.see([]byte("100 10 old\n200 10 gone\n"), 10, 20)
		f.see([]byte(next), 30, 40)
		f.expect(t, 0x100, 15, "old")
		f.expect(t, 0x100, 35, "new")
		f.expect(t, 0x200, 35, "")
	}
}

func record(kind uint32, when int64, name string, words ...uint64) []byte {
	body := append([]byte(nil), make([]byte, codeAt-recordHeaderSize)...)
	for _, word := range words {
		body = le.AppendUint64(body, word)
	}
	body = append(body, name+"\x00its code"...)
	header := le.AppendUint32(le.AppendUint32(nil, kind), uint32(recordHeaderSize+len(body)))
	return append(le.AppendUint64(header, uint64(when)), body...)
}

const second = 1_000_000_000

func sampleDump() []byte {
	header := make([]byte, dumpHeaderSize)
	le.PutUint32(header, dumpMagic)
	le.PutUint32(header[headerSizeAt:], dumpHeaderSize)
	return slices.Concat(header,
		record(loadRecord, 1*second, "first", 0x1000, 0x20, 0), record(2, 1*second, "lines", 0x1000, 0x20, 0),
		record(moveRecord, 2*second, "", 0x1000, 0x5000, 0x20), record(loadRecord, 3*second, "second", 0xff0, 0x400, 1))
}

func TestADumpGivesAnAddressTheNameOfItsTime(t *testing.T) {
	f, dump := follower{format: Dump}, sampleDump()
	for size := range len(dump) + 1 { // a runtime may have written any part of a record
		f.see(dump[:size], 9*second, 9*second)
	}
	f.expect(t, 0x1010, 0, "")
	f.expect(t, 0x1010, 3*second-1, "first")
	f.expect(t, 0x1010, 3*second, "second")
	f.expect(t, 0x5010, 1*second, "")
	f.expect(t, 0x5010, 4*second, "first")
}

func TestATableIsBounded(t *testing.T) {
	var table Table
	const count = 2 * maxTableBytes / MaxName
	name := strings.Repeat("x", MaxName)
	for i := range uint64(count) {
		table.Add(Batch{Functions: []Function{{Start: i << 12, Size: 8, Name: name}}})
	}
	if table.Bytes() > maxTableBytes+2*MaxName || table.NameAt((count-1)<<12, 1) != name || table.NameAt(0, 1) != "" {
		t.Errorf("the table takes %d bytes, or has not kept the latest", table.Bytes())
	}
}

func TestOnlyARegularFileIsRead(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := os.WriteFile(file, []byte("1 1 name\n"), 0o600); err != nil || os.Symlink(file, link) != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{file: 1, link: 0, dir: 0, dir + "/missing": 0, "/dev/zero": 0} {
		if batch, _ := Read(path, PerfMap, Cursor{}, 1); len(batch.Functions) != want {
			t.Errorf("%s has %d functions", path, len(batch.Functions))
		}
	}
}

func TestTiersHaveOneName(t *testing.T) {
	for written, want := range map[string]string{
		"JS:*crunch /my app/a.js:1:16":           "crunch|/my app/a.js:1|false",
		"JS:~get x file:///a.mjs:2:15":           "get x|/a.mjs:2|false",
		"LazyCompile:^run a.js:7":                "run|a.js:7|false",
		"Eval:~ node:internal/main/run_main:1:1": "(anonymous)|node:internal/main/run_main:1|false",
		"JS:+crunch":                             "crunch||false",
		"Builtin:ArrayMap":                       "Builtin:ArrayMap||true",
		"JSC-FTL: a b#BLsCYW":                    "a b||false",
		"JSC-DFG: #BLsCYW":                       "(anonymous)||false",
		"JSC-DFGThunk: unspecified":              "JSC-DFGThunk: unspecified||true",
		"py::Cart.add:/app/cart.py":              "Cart.add|/app/cart.py|false",
		"void Cart.add(int)":                     "void Cart.add(int)||false",
	} {
		if n := Parse(written); fmt.Sprintf("%s|%s|%v", n.Function, n.Source, n.IsHelper) != want {
			t.Errorf("%q means %+v", written, n)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("100 10 JS:*name a.js:1\nffffffffffffffff 2 wraps\n"), false, uint16(9), uint64(0x100))
	f.Add(sampleDump(), true, uint16(100), uint64(0x1000))
	f.Fuzz(func(t *testing.T, contents []byte, isDump bool, part uint16, addr uint64) {
		follow := follower{format: PerfMap}
		if isDump {
			follow.format = Dump
		}
		follow.see(contents[:min(int(part), len(contents))], 1, 2)
		follow.see(contents, 9*second, 9*second)
		name := follow.NameAt(addr, 9*second)
		if !bytes.Contains(contents, []byte(name)) || len(name) > MaxName || name != "" && Parse(name).Function == "" {
			t.Errorf("%#x is in %q", addr, name)
		}
	})
}
