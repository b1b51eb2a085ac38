package sideband

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// recordTrue returns the records of the time in which /bin/true ran, and its pid.
func recordTrue(t testing.TB) ([]byte, int32) {
	cpus := make([]int, runtime.NumCPU())
	for i := range cpus {
		cpus[i] = i
	}
	sources, err := Open(cpus)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("/bin/true")
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	var data []byte
	for _, source := range sources {
		data = source.Drain(data)
		source.Close()
	}
	return data, int32(cmd.Process.Pid)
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
	if m := records[2].Mapping; records[1].Comm != "true" || m.Writable || m.Shared || m.File.Inode == 0 || m.End <= m.Start {
		t.Errorf("got %+v", records)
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
