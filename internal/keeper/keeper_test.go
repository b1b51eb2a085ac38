package keeper

import (
	"io"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// begun returns a keeper with a session, in which file 1 is open.
func begun(t *testing.T) (*keeper, wire.File) {
	t.Helper()
	k := newKeeper(io.Discard)
	k.answer(wire.Begin.Request(nil))
	if reply := k.answer(wire.SetBufferKB.Request(64)); reply.Error != nil {
		t.Fatal(reply.Error)
	}
	t.Cleanup(func() { testrig.Must(t, k.session.close()) })
	path := testrig.C(t, "int main(void) {}")
	var stat unix.Stat_t
	testrig.Must(t, unix.Stat(path, &stat))
	file := wire.File{ID: 1, Path: path, Device: stat.Dev, Inode: stat.Ino, Size: stat.Size, ModTime: stat.Mtim.Nano()}
	if reply := k.answer(wire.Open.Request([]wire.File{file})); reply.Error != nil {
		t.Fatal(reply.Error)
	}
	return k, file
}

func TestBadRequestsAreRefusedAndDefineNothing(t *testing.T) {
	k, file := begun(t)
	deep := probe.InRegister(0).LoadAt(1 << 62).LoadAt(1 << 62).LoadAt(1 << 62)
	twoLines := &probe.Condition{Op: probe.Equal, Subject: probe.Subject{Name: "a"},
		Against: probe.Literal{Kind: probe.TextLiteral, Text: "\n"}}
	define := func(change func(*wire.Event)) wire.Request {
		event := wire.Event{
			ID: 1, Fields: []wire.Field{{Name: "a", Type: probe.Type{Size: 4}}},
			Sites: []wire.Site{{File: 1, Offset: 0, Fetches: []*probe.Operand{probe.InRegister(0)}}},
		}
		change(&event)
		return wire.Install.Request([]wire.Event{event})
	}
	open := func(change func(*wire.File)) wire.Request {
		other := file
		other.ID = 2
		change(&other)
		return wire.Open.Request([]wire.File{other})
	}
	for want, request := range map[string]wire.Request{
		"has no register":        define(func(e *wire.Event) { e.Sites[0].Fetches[0] = probe.InRegister(99) }),
		"longer than":            define(func(e *wire.Event) { e.Sites[0].Fetches[0] = deep }),
		"cannot be a field":      define(func(e *wire.Event) { e.Fields[0].Name = "a b" }),
		"0 fetches for 1 fields": define(func(e *wire.Event) { e.Sites[0].Fetches = nil }),
		"beyond the end":         define(func(e *wire.Event) { e.Sites[0].Offset = 1 << 40 }),
		"file 9 is not open":     define(func(e *wire.Event) { e.Sites[0].File = 9 }),
		"is not free":            define(func(e *wire.Event) { e.ID = -1 }),
		"no audience":            define(func(e *wire.Event) { e.Audience = 7 }),
		"one line":               define(func(e *wire.Event) { e.Filter = twoLines }),
		"name of a tracepoint": define(func(e *wire.Event) {
			e.Tracepoint = &tracefs.Event{Group: "..", Name: "nothing"}
		}),
		"has changed since":        open(func(f *wire.File) { f.Size++ }),
		"path of a regular file":   open(func(f *wire.File) { f.Path = t.TempDir() }),
		"already open":             open(func(f *wire.File) { f.ID = 1 }),
		"no process":               wire.Follow.Request(wire.Process{PID: -1}),
		"out of range":             wire.SetBufferKB.Request(1 << 30),
		"cannot name a session":    wire.Keep.Request("a b"),
		"not the id of a session":  wire.Discard.Request("../other"),
		"another probesh is using": wire.Discard.Request(string(k.session.ID)),
		"already has a session":    wire.Begin.Request(nil),
		"cannot be read":           {Method: string(wire.Follow), Question: []byte("[")},
		"does not know":            {},
	} {
		if reply := k.answer(request); reply.Error == nil || !strings.Contains(reply.Error.Message, want) {
			t.Errorf("want an error with %q, got %+v", want, reply.Error)
		}
	}
	fs, err := tracefs.Mount()
	testrig.Must(t, err)
	if events, err := fs.Events(k.session.ID.Event(1).Group); len(events) > 0 || err != nil {
		t.Errorf("they defined %v, %v", events, err)
	}
	if defined, err := wire.Install.Result(k.answer(define(func(*wire.Event) {}))); err != nil || len(defined) != 1 {
		t.Errorf("the request that they were made from gives %+v, %v", defined, err)
	}
}

func FuzzStream(f *testing.F) {
	f.Add("\x02\x00\x00\x00\x01{}")
	f.Add("sudo: a password is required\n")
	f.Fuzz(func(t *testing.T, stream string) {
		requests := make(chan wire.Request, len(stream))
		if err := newKeeper(io.Discard).read(strings.NewReader(stream), requests); err == nil {
			t.Fatalf("the stream ended with %v", err)
		}
	})
}
