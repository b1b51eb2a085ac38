package verdict

import (
	"strings"
	"testing"

	"probesh/internal/engine/census"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/trace"
)

// scene is a silent probe, armed at time 100 in a library that the traced process
// mapped at time 200. It is its own Machine.
type scene struct {
	probe     Evidence
	judge     Judge
	mapping   *census.Mapping
	memory    *wire.Placement
	strangers []procfs.Description
}

func newScene() *scene {
	file := &recorder.File{Opened: wire.Opened{Path: "/lib/libz.so.1", Mapped: procfs.FileID{Device: 1, Inode: 7}}}
	code := procfs.Mapping{Start: 0x1000, End: 0x2000, File: file.Mapped, Path: file.Path, Executable: true}
	image := census.Image{PID: 10, Comm: "main", Launch: 10, Complete: true}
	image.Mappings = []census.Mapping{{Mapping: code, Time: 200}}
	s := &scene{probe: Evidence{File: file, Offsets: []uint64{0x10}, ArmedAt: 100}, mapping: &image.Mappings[0]}
	s.strangers = []procfs.Description{{Status: procfs.Status{PID: 1, Comm: "init"}}}
	s.judge = Judge{Census: census.Snapshot{Images: []census.Image{image}}, Machine: s}
	return s
}

func (s *scene) Placement(int32, wire.FileID) (wire.Placement, bool) {
	if s.memory == nil {
		return wire.Placement{}, false
	}
	return *s.memory, true
}

func (s *scene) Compare(path string, _ *recorder.File) (same, known bool) {
	return path == "/link", path != "/gone"
}

func (s *scene) Survey() []procfs.Description { return s.strangers }

func (s *scene) mapsAnother(path string) { s.mapping.File.Inode, s.mapping.Path = 8, path }

func TestEachVerdictRestsOnItsEvidence(t *testing.T) {
	for _, c := range []struct {
		code   trace.VerdictCode
		reason string
		change func(*scene)
	}{
		{trace.NeverCalled, "in place in main (pid 10)", func(*scene) {}},
		{trace.Unknown, "before the probe was armed", func(s *scene) { s.mapping.Time = 50 }},
		{trace.NeverCalled, "in place", func(s *scene) {
			s.mapping.Time, s.memory = 50, &wire.Placement{Present: s.probe.Offsets}
		}},
		{trace.NotInstalled, "original instruction", func(s *scene) {
			s.memory = &wire.Placement{Missing: s.probe.Offsets}
		}},
		{trace.NotInstalled, "writable", func(s *scene) { s.mapping.Writable = true }},
		{trace.NotMapped, "traced: main", func(s *scene) { s.mapsAnother("/lib/libm.so.6") }},
		{trace.NotMapped, "mapped /opt/libz.so.2", func(s *scene) { s.mapsAnother("/opt/libz.so.2") }},
		{trace.NotMapped, "another mount namespace", func(s *scene) { s.mapsAnother(s.probe.File.Path) }},
		{trace.Unknown, "cannot see", func(s *scene) {
			s.mapsAnother("/lib/libm.so.6")
			s.judge.WhyNoCensus = "no perf"
		}},
		{trace.Unknown, "has gaps", func(s *scene) {
			s.mapsAnother("/lib/libm.so.6")
			s.judge.Census.Images[0].Complete = false
		}},
		{trace.Replaced, "maps the new file", func(s *scene) {
			s.mapsAnother(s.probe.File.Path)
			s.probe.File.Change = wire.Replaced
		}},
		{trace.Replaced, "still runs an older", func(s *scene) {
			s.mapsAnother(s.probe.File.Path)
			s.mapping.Deleted = true
		}},
		{trace.NotMapped, "mapped /subvolume/libz", func(s *scene) {
			s.probe.File.SharesNumbers, s.mapping.Path = true, "/subvolume/libz.so.1"
		}},
		{trace.NeverCalled, "in place", func(s *scene) {
			s.probe.File.SharesNumbers, s.mapping.Path, s.judge.Census.Images[0].Launched = true, "/link", true
		}},
		{trace.Unknown, "snapshot", func(s *scene) { s.probe.File.SharesNumbers = true }},
		{trace.Unknown, "btrfs", func(s *scene) { s.probe.File.SharesNumbers, s.mapping.Path = true, "/gone" }},
		{trace.Elsewhere, "mapped by init (pid 1)", func(s *scene) {
			s.probe.Hits, s.strangers[0].Code = 3, []procfs.Mapping{s.mapping.Mapping}
		}},
		{trace.Unknown, "only a traced process can have made", func(s *scene) { s.probe.Hits = 3 }},
		{trace.Filtered, `"n > 1"`, func(s *scene) { s.probe.Filter, s.probe.Reached = "n > 1", new(true) }},
		{trace.Unknown, "events were lost", func(s *scene) { s.probe.Hits, s.probe.Missed = 3, true }},
		{trace.NeverCalled, "tracepoint was enabled", func(s *scene) { s.probe.File = nil }},
	} {
		s := newScene()
		c.change(s)
		if v := s.judge.Explain(&s.probe); v.Code != c.code || !strings.Contains(v.Reason, c.reason) {
			t.Errorf("want %s with %q, got %s: %s", c.code, c.reason, v.Code, v.Reason)
		}
	}
}
