package keeper

import (
	"errors"
	"io"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
)

// ftrace is the keeper's half of the ftrace engine: a session's instances and events.
type ftrace struct {
	mount   *lazyTracefs
	drainer *drainer
	files   pinned
	id      sessionID

	// fs is nil until the session has an instance.
	fs        *tracefs.FS
	claim     io.Closer // the lock that shows other keepers that we live
	instances map[wire.Audience]*tracefs.Instance
	layout    ring.Layout
	bufferKB  int // for instances to come
	streams   []*stream
	events    map[wire.EventID]*event
	// retired are disabled events whose definitions are still to be deleted.
	retired []tracefs.Event
	kept    bool
	// following says that the instance for traced processes has begun to record.
	following bool
}

func newFtrace(mount *lazyTracefs, drainer *drainer, files pinned) *ftrace {
	return &ftrace{
		mount: mount, drainer: drainer, files: files, id: newSessionID(),
		instances: map[wire.Audience]*tracefs.Instance{}, events: map[wire.EventID]*event{},
	}
}

func (s *ftrace) begun() bool { return len(s.instances) > 0 }

func (s *ftrace) dispatch(request *wire.Request, reply *wire.Reply) (err error) {
	switch {
	case request.BufferKB != 0:
		err = s.setBuffer(request.BufferKB)
		reply.Layout = s.layout
	case !s.begun():
		err = errors.New("the session has no trace buffer yet")
	case request.Install != nil:
		reply.Defined, err = s.install(*request.Install)
	case request.Remove != nil:
		err = s.remove(*request.Remove)
	case request.Count != nil:
		reply.Counts, err = s.count(request.Count.Reset)
	case request.Keep != nil:
		err = s.keep(*request.Keep)
	default:
		err = errors.New("the keeper was sent a request that it does not know")
	}
	return err
}

// setBuffer makes the first instance, or resizes those that there are.
func (s *ftrace) setBuffer(kb int) error {
	if err := wire.CheckBufferKB(kb); err != nil {
		return err
	}
	for _, instance := range s.instances {
		if err := instance.SetBufferKB(kb); err != nil {
			return err
		}
	}
	s.bufferKB = kb
	if s.begun() {
		return nil
	}
	return s.begin()
}

func (s *ftrace) begin() (err error) {
	s.fs, err = s.mount.get()
	if err != nil {
		return err
	}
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
func (s *ftrace) instance(audience wire.Audience) (*tracefs.Instance, error) {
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
	return instance, s.watch(audience, instance, nil)
}

// watch has an instance's buffers drained. reported are their losses that are no news.
func (s *ftrace) watch(audience wire.Audience, instance *tracefs.Instance, reported []wire.Loss) error {
	s.instances[audience] = instance
	header, err := s.fs.PageHeader()
	if err != nil {
		return err
	}
	time, _ := header.Field("timestamp")
	commit, _ := header.Field("commit")
	data, _ := header.Field("data")
	s.layout = ring.Layout{
		PageSize: instance.PageSize(), TimeOffset: time.Offset, CommitOffset: commit.Offset, DataOffset: data.Offset,
	}
	if !s.layout.Valid() {
		return errors.New("this kernel's trace pages have a layout that probesh does not know; " +
			"please report it, with events/header_page")
	}
	buffers, err := instance.OpenBuffers()
	for _, buffer := range buffers {
		stream := newStream(buffer, audience, s.layout, reported)
		s.streams = append(s.streams, stream)
		s.drainer.add(stream)
	}
	return err
}

// close must come after the drainer's, which holds the buffers open.
func (s *ftrace) close() error {
	if s.claim != nil {
		defer func() { _ = s.claim.Close() }()
	}
	if s.kept || !s.begun() {
		return nil
	}
	return erase(s.fs, s.id)
}
