package procfs

import (
	"reflect"
	"testing"

	"golang.org/x/sys/unix"
)

const sampleMaps = `1000-3000 r-xp 00002000 fe:01 77                         /opt/my app/lib\012x.so (deleted)
3000-4000 rw-p 00000000 00:00 0                          [heap]
4000-5000 rw-s 00000000 00:1a 9                          /dev/shm/a
`

func TestParseMappings(t *testing.T) {
	want := []Mapping{
		{Start: 0x1000, End: 0x3000, Offset: 0x2000, File: FileID{unix.Mkdev(0xfe, 1), 77},
			Path: "/opt/my app/lib\nx.so", Deleted: true, Executable: true},
		{Start: 0x4000, End: 0x5000, File: FileID{unix.Mkdev(0, 0x1a), 9}, Path: "/dev/shm/a", Writable: true, Shared: true},
	}
	got := parseMappings(sampleMaps)
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v", got)
	}
	for offset, inside := range map[uint64]bool{0x1fff: false, 0x2000: true, 0x3fff: true, 0x4000: false} {
		if address, ok := got[0].AddressOf(offset); ok != inside || ok && address != offset-0x1000 {
			t.Errorf("offset %#x is at %#x, %v", offset, address, ok)
		}
	}
}

func FuzzMappings(f *testing.F) {
	f.Add(sampleMaps)
	f.Fuzz(func(t *testing.T, text string) {
		for _, m := range parseMappings(text) {
			if m.File.Inode == 0 {
				t.Fatalf("%+v is not a file", m)
			}
		}
	})
}
