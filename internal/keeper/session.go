package keeper

import (
	"errors"
	"os"
	"slices"

	"probesh/internal/keeper/bpf"
	"probesh/internal/keeper/wire"
)

// session is all that one keeper has made in the kernel. Its engines share the files
// and the drainer.
type session struct {
	description wire.Session
	badge       *os.File
	drainer     *drainer
	files       pinned
	ftrace      *ftrace
	bpf         *bpf.Tracer // nil until it is asked for
}

// openSession begins a session or, given adopt, takes over one that another keeper left.
func openSession(fs *lazyTracefs, out *outlet, adopt *wire.Adopt) (*session, error) {
	drainer, err := newDrainer(out, adopt != nil)
	if err != nil {
		return nil, err
	}
	s := &session{drainer: drainer, files: pinned{}}
	s.ftrace = newFtrace(fs, drainer, s.files)
	if adopt != nil {
		s.files.adopt(adopt.Files)
		s.description.Followed, err = s.ftrace.adopt(adopt)
	}
	if err == nil {
		s.badge, err = newBadge(s.ftrace.id)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.description.ID = string(s.ftrace.id)
	if err := drainer.addSideband(); err != nil {
		s.description.NoSideband = err.Error()
	}
	return s, nil
}

func (s *session) dispatch(request *wire.Request, reply *wire.Reply) (err error) {
	switch {
	case request.Open != nil:
		reply.Opened, err = s.files.open(request.Open)
	case request.Close != nil:
		s.files.release(request.Close)
	case request.Follow != nil:
		err = s.follow(*request.Follow, &reply.Began)
	case request.Flush != nil:
		err = s.drainer.flush()
	case request.Inspect != nil:
		reply.Placements = s.inspect(request.Inspect)
	case request.Recheck != nil:
		reply.Changes = s.recheck()
	case request.Pace > 0:
		s.drainer.setPace(request.Pace)
	case request.Switches != nil:
		err = s.drainer.recordSwitches(*request.Switches)
	case request.BPF != nil:
		err = s.serveBPF(request.BPF, &reply.BPF)
	default:
		err = s.ftrace.dispatch(request, reply)
	}
	if request.Close != nil || request.Remove != nil {
		s.files.closeReleased(s.armedOffsets())
	}
	return err
}

// armedOffsets lists, sorted, the offsets at which each file has a breakpoint.
func (s *session) armedOffsets() map[wire.FileID][]uint64 {
	offsets := s.ftrace.armedOffsets()
	if s.bpf == nil {
		return offsets
	}
	for _, site := range s.bpf.Sites() {
		offsets[wire.FileID(site.File)] = append(offsets[wire.FileID(site.File)], site.Offset)
	}
	for id := range offsets {
		slices.Sort(offsets[id])
		offsets[id] = slices.Compact(offsets[id])
	}
	return offsets
}

// close removes the session from the kernel, unless it is kept or not ours.
func (s *session) close() error {
	defer s.badge.Close()
	s.drainer.close()
	// The kernel takes each breakpoint out of each mapping, so ours go first.
	for _, f := range s.files {
		f.close()
	}
	var err error
	if s.bpf != nil {
		err = s.bpf.Close()
	}
	return errors.Join(err, s.ftrace.close())
}
