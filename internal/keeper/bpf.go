package keeper

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/bpf"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// serveBPF carries out a request of the BPF engine, which it starts if it must.
func (s *session) serveBPF(request *wire.BPFRequest, reply *wire.BPFReply) (err error) {
	if s.bpf == nil {
		if s.bpf, err = bpf.New(); err != nil {
			return err
		}
		s.drainer.add(bpfFeed{s.bpf})
	}
	if err := s.bpf.SetChildren(!request.Alone); err != nil {
		return err
	}
	switch {
	case request.Arm != nil:
		reply.Refused, err = s.armBPF(request.Arm, request.Partial)
	case request.Disarm != nil:
		err = s.bpf.Disarm(request.Disarm)
		s.files.closeReleased(s.armedOffsets())
	case request.Count:
		reply.Tallies = s.bpf.Tallies()
	case request.Prove:
		err = bpf.Prove()
	}
	return err
}

func (s *session) armBPF(set *recipe.Set, partial bool) (refused []int, err error) {
	paths, offsets := map[int]string{}, map[wire.FileID][]uint64{}
	for _, site := range set.Sites {
		f := s.files[wire.FileID(site.File)]
		switch {
		case f == nil || f.handle == nil:
			return nil, fmt.Errorf("file %d is not open", site.File)
		case site.Offset >= uint64(f.Size) || site.Semaphore >= uint64(f.Size):
			return nil, fmt.Errorf("offset %#x is beyond the end of %s", max(site.Offset, site.Semaphore), f.Path)
		case paths[site.File] == "":
			paths[site.File] = f.kernelPath()
		}
		offsets[f.ID] = append(offsets[f.ID], site.Offset)
	}
	s.files.noteSites(offsets)
	if set.CopiesStacks() {
		raisePriority()
	}
	refused, err = s.bpf.Arm(*set, paths, partial)
	if errors.Is(err, bpf.ErrPattern) {
		return nil, &wire.Error{Cause: wire.BadFilter, Message: bpf.ErrPattern.Error()}
	}
	return refused, err
}

// raisePriority lets the keeper keep up with whole stacks, which can come at a gigabyte
// a second, while the traced programs fill every CPU. For smaller records it would only
// add context switches. New threads inherit it, and a container may refuse it.
func raisePriority() {
	const niceness = -10
	for _, tid := range procfs.ThreadIDs(int32(os.Getpid())) {
		_ = unix.Setpriority(unix.PRIO_PROCESS, int(tid), niceness)
	}
}

// bpfFeed is all of the BPF engine's buffers, as one feed.
type bpfFeed struct{ tracer *bpf.Tracer }

func (f bpfFeed) FD() (int, bool) { return f.tracer.WakeFD(), true }

func (f bpfFeed) Read(room []byte, until int64) (wire.Pages, bool, error) {
	stream, data, err := f.tracer.Read(room, until)
	return wire.Pages{Engine: wire.BPF, CPU: stream, Data: data}, len(data) > 0, err
}

// Close leaves the tracer to the session.
func (bpfFeed) Close() {}
