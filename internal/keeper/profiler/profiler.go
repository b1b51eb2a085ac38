// Package profiler is the keeper's half of the source that says where threads' time goes.
//
// It needs nothing but perf events. Those of each CPU tell of every switch and wake, and
// copy stacks. The keeper puts all that in time order, and sends it on in short: see package record.
//
// Threads that are not traced, the bystanders, are recorded too, because one may turn out
// to have held a traced one up. Fewer of their stacks are sent.
package profiler

import (
	"encoding/binary"
	"errors"
	"fmt"

	"probesh/internal/keeper/drain"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/keeper/source"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
)

var le = binary.LittleEndian

// Source implements source.Source and source.Follower.
type Source struct {
	host     *source.Host
	settings record.Settings
	// feed is nil while nothing is recorded.
	feed *feed
	// stream outlasts a recording, as the shell's does.
	stream record.Stream
}

// Open records nothing yet.
func Open(host *source.Host) (*Source, error) { return &Source{host: host}, nil }

// Serve implements source.Source.
func (s *Source) Serve(h wire.Handlers) { record.Configure.Answer(h, s.configure) }

func (s *Source) configure(settings record.Settings) (record.Abilities, error) {
	if err := check(settings); err != nil {
		return record.Abilities{}, err
	}
	if settings != s.settings {
		if err := s.restart(settings); err != nil {
			return record.Abilities{}, err
		}
	}
	if s.feed == nil {
		return record.Abilities{}, nil
	}
	return s.feed.recording.abilities, nil
}

func check(settings record.Settings) error {
	if settings.Hz < 0 || settings.Hz > record.MostHz || settings.Hz > 0 && settings.StackKB < 1 {
		return fmt.Errorf("cannot take stacks of %d KB at %d Hz", settings.StackKB, settings.Hz)
	}
	if settings.BufferKB == 0 {
		return nil
	}
	return wire.CheckBufferKB(settings.BufferKB)
}

func (s *Source) restart(settings record.Settings) (err error) {
	if s.feed != nil {
		s.feed.stop()
		err = errors.Join(s.host.Drainer.Remove(s.feed), s.Close())
	}
	s.settings = record.Settings{}
	if err != nil || !settings.Switches {
		return err
	}
	if s.feed, err = newFeed(settings, &s.stream); err != nil {
		return fmt.Errorf("cannot record when threads run and wait, which takes a kernel with perf events: %w", err)
	}
	if settings.Hz > 0 {
		drain.RaisePriority()
	}
	s.settings = settings
	s.host.Drainer.Add(s.feed)
	return nil
}

// Follow implements source.Follower.
func (s *Source) Follow(process wire.Process) (since int64, err error) {
	since = clock.Now()
	if s.feed == nil {
		return since, nil
	}
	pids := []int32{process.PID}
	if process.Family {
		for _, member := range procfs.Family(process.PID) {
			pids = append(pids, member.PID)
		}
	}
	s.feed.follow(pids, process.Family)
	return since, nil
}

// Close implements source.Source.
func (s *Source) Close() error {
	if s.feed != nil {
		s.feed.close()
		s.feed = nil
	}
	return nil
}
