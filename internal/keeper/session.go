package keeper

import (
	"errors"

	"probesh/internal/keeper/wire"
)

// session is all that one keeper has made in the kernel. Its engines share the files
// and the drainer.
type session struct {
	description wire.Session
	drainer     *drainer
	files       pinned
	ftrace      *ftrace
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
		err = s.follow(*request.Follow)
	case request.Flush != nil:
		err = s.drainer.flush()
	case request.Inspect != nil:
		reply.Placements = s.inspect(request.Inspect)
	case request.Recheck != nil:
		reply.Changes = s.recheck()
	case request.Switches != nil:
		err = s.drainer.recordSwitches(*request.Switches)
	default:
		err = s.ftrace.dispatch(request, reply)
	}
	if request.Close != nil || request.Remove != nil {
		s.files.closeReleased(s.armedOffsets())
	}
	return err
}

// armedOffsets lists, sorted, the offsets at which each file has a breakpoint.
func (s *session) armedOffsets() map[wire.FileID][]uint64 { return s.ftrace.armedOffsets() }

// close removes the session from the kernel, unless it is kept or not ours.
func (s *session) close() error {
	s.drainer.close()
	for _, f := range s.files {
		f.close()
	}
	return s.ftrace.close()
}
