// Package ftrace is the keeper's half of the source that records through tracefs.
package ftrace

import (
	"errors"
	"io"

	"probesh/internal/keeper/sessions"
	"probesh/internal/keeper/source"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
)

// Source is a session's instances and events.
type Source struct {
	*source.Host
	fs        *tracefs.FS
	claim     io.Closer // the lock that shows other keepers that we live
	instances map[wire.Audience]*tracefs.Instance
	layout    ring.Layout
	bufferKB  int // for instances to come
	streams   []*stream
	events    map[wire.EventID]*event
	// retired are disabled events whose definitions are still to be deleted.
	retired []tracefs.Event
}

// Open makes nothing in the kernel yet.
func Open(host *source.Host) (*Source, error) {
	fs, err := tracefs.Mount()
	s := &Source{Host: host, fs: fs, instances: map[wire.Audience]*tracefs.Instance{}, events: map[wire.EventID]*event{}}
	return s, err
}

// Serve implements source.Source.
func (s *Source) Serve(h wire.Handlers) {
	wire.SetBufferKB.Answer(h, func(kb int) (ring.Layout, error) {
		err := s.setBuffer(kb)
		return s.layout, err
	})
	wire.Install.Answer(h, s.install)
	wire.Count.Answer(h, s.count)
	wire.Obey(h, wire.Remove, s.remove)
	wire.Obey(h, wire.Keep, s.keep)
}

func (s *Source) begun() bool { return len(s.instances) > 0 }

// setBuffer makes the first instance, or resizes those that there are.
func (s *Source) setBuffer(kb int) error {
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
func (s *Source) instance(audience wire.Audience) (*tracefs.Instance, error) {
	if instance, ok := s.instances[audience]; ok {
		return instance, nil
	}
	instance := s.fs.Instance(s.ID.Instance(audience))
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
func (s *Source) watch(audience wire.Audience, instance *tracefs.Instance, reported []wire.Loss) error {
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
		s.Drainer.Add(stream)
	}
	return err
}

// Close implements source.Source.
func (s *Source) Close() error {
	for _, stream := range s.streams {
		stream.buffer.Close()
	}
	if s.claim != nil {
		defer func() { _ = s.claim.Close() }()
	}
	if s.Kept || !s.begun() {
		return nil
	}
	return sessions.Erase(s.fs, s.ID)
}
