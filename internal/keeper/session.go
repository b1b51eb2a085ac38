package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
)

// session is all that one keeper has made in the kernel.
type session struct {
	fs          *tracefs.FS
	id          sessionID
	description wire.Session
	claim       io.Closer // the lock that shows other keepers that we live
	instances   map[wire.Audience]*tracefs.Instance
	drainer     *drainer
	files       map[wire.FileID]*file
	events      map[wire.EventID]*event
	// retired are disabled events whose definitions are still to be deleted.
	retired []tracefs.Event
	kept    bool
	// bufferKB is the size for instances to come, or 0 for the kernel's default.
	bufferKB int
}

// openSession begins a session, or adopts one that another keeper left.
func openSession(fs *tracefs.FS, out *wire.Writer, request *wire.Request) (*session, error) {
	if !procfs.InInitialPIDNamespace() {
		return nil, errors.New("probesh is in a pid namespace of its own, where it cannot tell the kernel which processes to trace; " +
			"run it on the host, or start the container with --pid=host")
	}
	drainer, err := newDrainer(out)
	if err != nil {
		return nil, err
	}
	s := &session{
		fs: fs, id: newSessionID(), drainer: drainer,
		instances: map[wire.Audience]*tracefs.Instance{},
		files:     map[wire.FileID]*file{},
		events:    map[wire.EventID]*event{},
	}
	if request.Adopt != nil {
		err = s.adopt(request.Adopt)
	} else {
		err = s.begin(request.Begin.BufferKB)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.description.ID, s.description.KeeperPID, s.description.Kernel = string(s.id), int32(os.Getpid()), kernelVersion()
	if err := drainer.addSideband(); err != nil {
		s.description.NoSideband = err.Error()
	}
	return s, nil
}

func (s *session) begin(bufferKB int) error {
	if err := wire.CheckBufferKB(bufferKB); err != nil {
		return err
	}
	s.bufferKB = bufferKB
	instance, err := s.instance(wire.Traced)
	if err != nil {
		return err
	}
	lock, err := instance.Lock()
	if err == nil {
		s.claim = lock
	}
	return err
}

// instance returns an audience's instance, which it makes on first use.
func (s *session) instance(audience wire.Audience) (*tracefs.Instance, error) {
	if instance, ok := s.instances[audience]; ok {
		return instance, nil
	}
	instance := s.fs.Instance(s.id.instance(audience))
	err := instance.Create(s.bufferKB)
	if err == nil && audience == wire.Everyone { // the other waits for its pid filter
		err = instance.SetRecording(true)
	}
	if err != nil {
		return nil, errors.Join(err, instance.Remove())
	}
	return instance, s.watch(audience, instance)
}

func (s *session) watch(audience wire.Audience, instance *tracefs.Instance) error {
	s.instances[audience] = instance
	header, err := s.fs.PageHeader()
	if err != nil {
		return err
	}
	time, _ := header.Field("timestamp")
	commit, _ := header.Field("commit")
	data, _ := header.Field("data")
	layout := ring.Layout{PageSize: instance.PageSize(), TimeOffset: time.Offset, CommitOffset: commit.Offset, DataOffset: data.Offset}
	if !layout.Valid() {
		return errors.New("this kernel's trace pages have a layout that probesh does not know; please report it, with events/header_page")
	}
	s.description.Layout = layout
	return s.drainer.add(audience, instance, layout)
}

func (s *session) resize(kb int) error {
	if err := wire.CheckBufferKB(kb); err != nil {
		return err
	}
	for _, instance := range s.instances {
		if err := instance.SetBufferKB(kb); err != nil {
			return err
		}
	}
	s.bufferKB = kb
	return nil
}

// kernelVersion is major*100 + minor. It is only for faults that no file shows.
func kernelVersion() int {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major*100 + minor
}

func (s *session) dispatch(request *wire.Request, reply *wire.Reply) (err error) {
	switch {
	case request.Open != nil:
		reply.File, err = s.open(*request.Open)
	case request.Define != nil:
		reply.Format, reply.Lines, err = s.define(*request.Define)
	case request.Enable != nil:
		err = s.enable(request.Enable)
	case request.Remove != nil:
		err = s.remove(*request.Remove)
	case request.Follow != nil:
		err = s.follow(*request.Follow)
	case request.Flush != nil:
		reply.Time, err = s.drainer.flush()
	case request.Count != nil:
		reply.Counts, err = s.count(request.Count.Reset)
	case request.Survey != nil:
		reply.Processes, reply.Names = survey(request.Survey.PID), s.fs.SavedNames()
	case request.Inspect != nil:
		reply.Placements = s.inspect(request.Inspect)
	case request.Recheck != nil:
		reply.Changes = s.recheck()
	case request.BufferKB != 0:
		err = s.resize(request.BufferKB)
	case request.Keep != nil:
		err = s.keep(*request.Keep)
	default:
		err = errors.New("the keeper was sent a request that it does not know")
	}
	return err
}

// close removes the session from the kernel, unless it is kept or not ours.
func (s *session) close() error {
	s.drainer.close()
	for _, f := range s.files {
		f.close()
	}
	if s.claim != nil {
		defer func() { _ = s.claim.Close() }()
	}
	if s.kept || len(s.instances) == 0 {
		return nil
	}
	return erase(s.fs, s.id)
}
