package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/engine/census"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
)

// StartKeeper starts the keeper now, for a caller that is about to give up root.
func (s *Session) StartKeeper(ctx context.Context) error {
	return s.do(func() error { return s.connect(ctx) })
}

func (s *Session) connect(ctx context.Context) (err error) {
	if s.keeper == nil {
		s.keeper, err = client.Start(ctx, s.collector)
	}
	return err
}

// begin makes the session's instance, unless it has one, and gives it a buffer
// that is large enough.
func (s *Session) begin(ctx context.Context, large bool) error {
	kb := s.wantedBufferKB(large)
	if s.kernel == nil {
		s.bufferKB = kb
		return s.open(ctx, wire.Request{Begin: &wire.Begin{BufferKB: kb}})
	}
	if kb <= s.bufferKB || s.recording() {
		return nil
	}
	return s.resizeBuffer(kb)
}

func (s *Session) open(ctx context.Context, request wire.Request) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	reply, err := s.keeper.Call(request)
	if err != nil {
		return err
	}
	s.kernel = reply.Session
	s.collector.SetLayout(s.kernel.Layout)
	s.Console.Verbosef("tracefs instance and group: probesh_%s", s.kernel.ID)
	return nil
}

// send makes a request whose reply says only whether it worked.
func (s *Session) send(request wire.Request) error {
	_, err := s.keeper.Call(request)
	return err
}

// ask makes a request that needs a keeper but no instance.
func (s *Session) ask(ctx context.Context, request wire.Request) (reply wire.Reply, err error) {
	err = s.do(func() error {
		if err := s.connect(ctx); err != nil {
			return err
		}
		reply, err = s.keeper.Call(request)
		return err
	})
	return reply, err
}

// flush brings the collector up to the present.
func (s *Session) flush() error {
	if s.kernel == nil {
		return nil
	}
	return s.send(wire.Request{Flush: &wire.None{}})
}

func (s *Session) closeKeeper() error {
	if s.keeper == nil {
		return nil
	}
	if err := s.keeper.Close(); err != nil {
		return err
	}
	s.keeper, s.kernel = nil, nil
	return nil
}

// rescue deals with a keeper that has died: a new one takes over its session,
// hands us the events that are still in the kernel, and removes the probes. The
// session is then as if all had been disarmed. It returns the error to show.
func (s *Session) rescue(cause error) error {
	dead := s.kernel
	s.keeper, s.kernel = nil, nil
	if dead == nil {
		return fmt.Errorf("%w; try again", cause)
	}
	outcome := "its probes have been removed"
	if s.keptAs != "" {
		outcome = fmt.Sprintf("its probes are still kept, for resume(%q)", s.keptAs)
	}
	if err := s.salvage(dead.ID); err != nil {
		outcome = fmt.Sprintf("its probes could not be removed (%s): run `probesh clean`", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	s.keeper, s.kernel = nil, nil
	s.dropProbes()
	if s.closed {
		return fmt.Errorf("%w; %s", cause, outcome)
	}
	return fmt.Errorf("%w; %s; the events so far are kept, and read_trace() returns them", cause, outcome)
}

// dropProbes forgets all that was in the kernel, without touching the kernel.
func (s *Session) dropProbes() {
	for _, b := range s.batches {
		s.collector.RemoveBatch(b.decoding)
	}
	for _, p := range s.probes {
		p.batch, p.exposed, p.tally.unattended = nil, true, true
	}
	s.forget(slices.Clone(s.probes))
	s.batches, s.files, s.following, s.keptAs = nil, nil, false, ""
}

func (s *Session) salvage(id string) error {
	if err := s.connect(context.Background()); err != nil {
		return err
	}
	// The dead keeper took with it what it had not yet sent about processes.
	s.collector.WithCensus(func(c *census.Census) { c.MarkBlind(wire.Now()) })
	err := s.send(wire.Request{Adopt: &wire.Adopt{ID: id, Reported: s.collector.Losses()}})
	if err == nil {
		err = errors.Join(s.seed(0, untraced), s.send(wire.Request{Flush: &wire.None{}}))
	} else if s.keptAs == "" { // it may have removed some or all of the session itself
		err = s.send(wire.Request{Discard: id})
	}
	return errors.Join(err, s.keeper.Close())
}
