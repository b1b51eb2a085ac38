package sideband

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// recordTrue returns the records of the time in which /bin/true ran, and its pid.
func recordTrue(t testing.TB) ([]byte, int32) {
	band, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("/bin/true")
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	defer band.Close()
	return band.Drain(), int32(cmd.Process.Pid)
}

func TestAShortLifeIsSeenWhole(t *testing.T) {
	data, pid := recordTrue(t)
	records := slices.DeleteFunc(Decode(nil, data), func(r Record) bool {
		return r.PID != pid || r.Kind == Map && (filepath.Base(r.Mapping.Path) != "true" || !r.Mapping.Executable)
	})
	slices.SortFunc(records, func(a, b Record) int { return int(a.Time - b.Time) })
	var kinds []Kind
	for _, r := range records {
		kinds = append(kinds, r.Kind)
	}
	if !slices.Equal(kinds, []Kind{Fork, Exec, Map, Exit}) {
		t.Fatalf("got %+v", records)
	}
	m := records[2].Mapping
	if records[1].Comm != "true" || m.Writable || m.Shared || m.File.Inode == 0 || m.End <= m.Start {
		t.Errorf("got %+v", records)
	}
}

func TestAThreadThatIsOlderThanTheBandIsIntroduced(t *testing.T) {
	data, pid := recordTrue(t)
	records := Decode(nil, data)
	fork := slices.IndexFunc(records, func(r Record) bool { return r.Kind == Fork && r.PID == pid })
	for _, r := range records {
		if r.TID == records[fork].ParentTID && r.PID == int32(os.Getpid()) && (r.Kind == Fork || r.Comm != "") {
			return
		}
	}
	t.Errorf("nothing tells of the parent before %+v", records[fork])
}

func TestChunksHoldWholeRecords(t *testing.T) {
	data, _ := recordTrue(t)
	var records []Record
	for chunk := range Chunks(data, 4500) {
		if len(chunk) > 4500 {
			t.Errorf("a chunk has %d bytes", len(chunk))
		}
		records = Decode(records, chunk)
	}
	if want := Decode(nil, data); !slices.Equal(records, want) {
		t.Errorf("got %d records, want %d", len(records), len(want))
	}
}

func FuzzDecode(f *testing.F) {
	data, _ := recordTrue(f)
	f.Add(data[:min(len(data), 1000)])
	f.Fuzz(func(t *testing.T, data []byte) {
		if records := Decode(nil, data); len(records) > len(data)/(headerSize+timeSize) {
			t.Fatalf("%d records from %d bytes", len(records), len(data))
		}
	})
}
