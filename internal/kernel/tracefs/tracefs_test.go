package tracefs

import (
	"reflect"
	"strings"
	"testing"
)

const sampleFormat = `name: sample
ID: 321
format:
	field:int common_pid;	offset:4;	size:4;	signed:1;

	field:char comm[16];	offset:8;	size:16;	signed:0;
	field:const void * ptr;	offset:24;	size:8;	signed:0;
	field:__data_loc char[] path;	offset:32;	size:4;	signed:0;
	field:__rel_loc u8[] blob;	offset:36;	size:4;	signed:0;
	field:u64 _stack0[];	offset:40;	size:512;	signed:0;

print fmt: "field:%d", REC->ptr
`

func TestParseFormat(t *testing.T) {
	want := Format{ID: 321, Fields: []Field{
		{Name: "common_pid", Type: "int", Offset: 4, Size: 4, Signed: true},
		{Name: "comm", Type: "char", Offset: 8, Size: 16, Storage: Array, Count: 16},
		{Name: "ptr", Type: "const void *", Offset: 24, Size: 8},
		{Name: "path", Type: "char", Offset: 32, Size: 4, Storage: DataLoc},
		{Name: "blob", Type: "u8", Offset: 36, Size: 4, Storage: RelLoc},
		{Name: "_stack0", Type: "u64", Offset: 40, Size: 512, Storage: Array},
	}}
	if got, err := ParseFormat(sampleFormat); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEveryFormatOfThisKernelParses(t *testing.T) {
	fs, err := Mount()
	if err != nil {
		t.Fatal(err)
	}
	names, err := fs.Tracepoints()
	if err != nil || len(names) == 0 {
		t.Fatalf("%d tracepoints, %v", len(names), err)
	}
	for _, name := range names {
		group, event, _ := strings.Cut(name, ":")
		format, err := fs.Format(Event{group, event})
		if _, ok := format.Field("common_pid"); !ok && !strings.HasPrefix(group, "probesh") { // other tests' come and go
			t.Errorf("%s: %+v, %v", name, format, err)
		}
	}
}

const sampleLog = `[ 12.5] trace_uprobe: error: Invalid register name
  Command: p:mine/e /bin/x:0x10 a=%rdi:s64 b=%si
                                  ^
[ 13.5] trace_uprobe: error: Theirs
  Command: p:theirs/e /bin/x:0x10 a=?
                                    ^
`

func TestTheErrorLogIsSearchedForOurEntry(t *testing.T) {
	if reason, word := parseErrorLog(sampleLog, "mine/e "); reason != "Invalid register name" || word != "a=%rdi:s64" {
		t.Errorf("got %q at %q", reason, word)
	}
	if reason, _ := parseErrorLog(sampleLog, "nobody/e "); reason != "" {
		t.Errorf("took another's entry: %q", reason)
	}
}

func TestAKernelWithoutUprobesIsNamed(t *testing.T) {
	if _, err := At(t.TempDir()); err == nil || !strings.Contains(err.Error(), "CONFIG_UPROBE_EVENTS") {
		t.Errorf("got %v", err)
	}
}

func FuzzText(f *testing.F) {
	f.Add(sampleFormat)
	f.Add(sampleLog)
	f.Fuzz(func(t *testing.T, text string) {
		format, _ := ParseFormat(text)
		for _, field := range format.Fields {
			if field.Name == "" || field.Offset < 0 || field.Size < 0 {
				t.Fatalf("accepted %+v", field)
			}
		}
		if reason, word := parseErrorLog(text, "e"); !strings.Contains(text, reason) || !strings.Contains(text, word) {
			t.Fatalf("made up %q at %q", reason, word)
		}
	})
}
