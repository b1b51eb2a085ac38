// Package uprobes is the keeper's half of the source that records probes and tracepoints with BPF programs.
package uprobes

import (
	"probesh/internal/keeper/bpf"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/drain"
	"probesh/internal/keeper/pinned"
	"probesh/internal/keeper/source"
	"probesh/internal/keeper/wire"
)

// Name is the source's. Its data is in the streams that package recipe describes.
const Name wire.Source = "bpf"

// The source's methods.
const (
	// Arm gives the kernel a set of probes. It lists those with an instruction that cannot be probed.
	Arm wire.Method[Arming, []int] = "bpf/arm"
	// Disarm removes probes, which it is given by set.
	Disarm wire.Method[map[int][]int, wire.None] = "bpf/disarm"
	// Count reads the kernel's counts for each set.
	Count wire.Method[wire.None, map[int]recipe.Tallies] = "bpf/count"
	// RecordAll has the probes that only count send records too.
	RecordAll wire.Method[wire.None, wire.None] = "bpf/record"
	// Prove fails unless a probe on the keeper's own code records.
	Prove wire.Method[wire.None, wire.None] = "bpf/prove"
)

// Arming is a set of probes. If some are refused, the others are armed only with Partial.
type Arming struct {
	Set     recipe.Set
	Partial bool
}

// Source gives the session's tracer its probes, and drains their buffers.
type Source struct {
	files  pinned.Files
	tracer *bpf.Tracer
}

// Open arms nothing yet.
func Open(host *source.Host) (*Source, error) {
	tracer, err := host.Tracer()
	if err != nil {
		return nil, err
	}
	s := &Source{files: host.Files, tracer: tracer}
	host.Drainer.Add(s)
	return s, nil
}

// Serve implements source.Source.
func (s *Source) Serve(h wire.Handlers) {
	Arm.Answer(h, s.arm)
	wire.Obey(h, Disarm, s.tracer.Disarm)
	Count.Answer(h, func(wire.None) (map[int]recipe.Tallies, error) { return s.tracer.Tallies(), nil })
	wire.Obey(h, RecordAll, func(wire.None) error {
		s.tracer.RecordAll()
		return nil
	})
	wire.Obey(h, Prove, func(wire.None) error { return bpf.Prove() })
}

func (s *Source) arm(wanted Arming) (refused []int, err error) {
	paths, breakpoints := map[int]string{}, pinned.Breakpoints{}
	for _, site := range wanted.Set.Sites {
		if wanted.Set.IsTracepoint(site) {
			continue
		}
		id := wire.FileID(site.File)
		err := s.files.CheckSite(id, site.Offset, site.Semaphore)
		if err == nil && paths[site.File] == "" {
			paths[site.File], err = s.files.KernelPath(id)
		}
		if err != nil {
			return nil, err
		}
		breakpoints.Add(id, site.Offset)
	}
	s.files.NoteSites(breakpoints)
	if wanted.Set.CopiesStacks() {
		drain.RaisePriority()
	}
	return s.tracer.Arm(wanted.Set, paths, wanted.Partial)
}

// ListBreakpoints implements source.Prober.
func (s *Source) ListBreakpoints(all pinned.Breakpoints) {
	for _, site := range s.tracer.Sites() {
		all.Add(wire.FileID(site.File), site.Offset)
	}
}

// FDs implements drain.Feed.
func (s *Source) FDs() []int { return []int{s.tracer.WakeFD()} }

// Read implements drain.Feed.
func (s *Source) Read(room []byte, until int64) (wire.Pages, bool, error) {
	stream, data, err := s.tracer.Read(room, until)
	return wire.Pages{Source: Name, Stream: stream, Data: data}, len(data) > 0, err
}

// Close implements source.Source. The probes go with the tracer, which is the session's.
func (*Source) Close() error { return nil }
