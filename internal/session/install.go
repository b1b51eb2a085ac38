package session

import (
	"errors"
	"slices"

	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/keeper/wire"
	"probesh/internal/ui/render"
)

// batch is kernel events that were enabled together, and the probes in them.
type batch struct {
	Events   []*schema.Event
	probes   []*Probe // some may have been disarmed since
	decoding *collect.Batch
}

// canWait says whether probes may be held back, to share events with those that
// follow. Each event takes 40 ms to remove, which a script that arms a thousand
// functions one by one would pay a thousand times. They are still checked by the
// kernel now, and nothing could hit them before the next launch or attach.
func (s *Session) canWait(probes []*Probe) bool {
	const promptBatches = 6
	return len(s.batches) >= promptBatches && !probes[0].Everywhere() && s.keptAs == "" &&
		!slices.ContainsFunc(probes, func(p *Probe) bool { return p.Tracepoint != nil }) && !s.tracedLive()
}

// installAll gives probes to the kernel, or with checkOnly just has it check
// them. It returns those that were not left out.
func (s *Session) installAll(probes []*Probe, left *omissions, checkOnly bool) ([]*Probe, error) {
	var groups [][]*Probe
	var code []*Probe
	for _, p := range probes {
		if p.Tracepoint != nil {
			groups = append(groups, []*Probe{p})
		} else {
			code = append(code, p)
		}
	}
	refused := map[*Probe]bool{}
	for _, group := range append(groups, code) {
		for len(group) > 0 {
			err := s.install(group, nil, checkOnly)
			r, ok := errors.AsType[*refusal](err)
			if !ok {
				if err != nil {
					return nil, err
				}
				break
			}
			for _, p := range s.blame(r) {
				if err := left.note(p.Info.Name, r.cause); err != nil {
					return nil, err
				}
				refused[p] = true
			}
			group = slices.DeleteFunc(slices.Clone(group), func(p *Probe) bool { return refused[p] })
		}
	}
	return slices.DeleteFunc(slices.Clone(probes), func(p *Probe) bool { return refused[p] }), nil
}

// install puts probes into a new batch, which takes over from predecessor.
func (s *Session) install(probes []*Probe, predecessor *collect.Batch, checkOnly bool) error {
	events, err := s.enable(probes, checkOnly)
	if err != nil {
		return err
	}
	if checkOnly {
		return s.removeEvents(events)
	}
	b := &batch{Events: events, probes: probes}
	if b.decoding, err = s.collector.AddBatch(events, wire.Now(), predecessor); err != nil {
		return errors.Join(err, s.removeEvents(events))
	}
	s.batches = append(s.batches, b)
	now := wire.Now()
	for _, p := range probes {
		if p.batch, p.tally.mark = b, 0; p.armedAt == 0 {
			p.armedAt = now
		}
	}
	if !s.recording() {
		return nil
	}
	return s.markHits(probes) // the hits before now were not recorded
}

// enable defines the events of probes and, unless checkOnly, enables them. On an
// error, none is left.
func (s *Session) enable(probes []*Probe, checkOnly bool) (events []*schema.Event, err error) {
	if events, err = s.layOut(probes); err != nil {
		return nil, err
	}
	s.next.Event += wire.EventID(len(events))
	if err = s.define(events, probes, !checkOnly); err == nil && !checkOnly {
		err = s.send(wire.Request{Enable: eventIDs(events)})
	}
	if err == nil {
		return events, nil
	}
	if removeErr := s.removeEvents(events); removeErr != nil {
		return nil, removeErr
	}
	return nil, explain(err, events, probes)
}

func (s *Session) layOut(probes []*Probe) ([]*schema.Event, error) {
	if probes[0].Tracepoint != nil {
		return s.layOutTracepoint(probes[0])
	}
	var layout schema.Layout
	for _, p := range probes {
		if err := layout.Add(&p.Spec); err != nil {
			return nil, &refusal{probes: []*Probe{p}, cause: err}
		}
	}
	return layout.Events(s.next.Event + 1), nil
}

func (s *Session) define(events []*schema.Event, probes []*Probe, show bool) error {
	const slowSites = 20_000 // some seconds' worth
	sites := 0
	for _, event := range events {
		sites += len(event.Sites)
	}
	if sites > slowSites {
		s.Console.Warnf("defining %s will be slow, since the kernel compares each with all the others; narrow the pattern if you can", render.Plural(sites, "site"))
	}
	for _, event := range events {
		reply, err := s.keeper.Call(wire.Request{Define: &event.Event})
		if s.Console.Verbose() && (show || err != nil) {
			s.showDefinitions(event, reply.Lines)
		}
		if err != nil {
			return err
		}
		if event.Format = reply.Format; event.Tracepoint != nil {
			return bindTracepoint(event, probes[0])
		}
	}
	return nil
}

func (s *Session) showDefinitions(event *schema.Event, lines []string) {
	for i, line := range lines {
		s.Console.Verbosef("%s  # %s", line, s.fileByID(event.Sites[i].File).Path)
	}
	if event.Tracepoint != nil {
		s.Console.Verbosef("tracepoint %s", event.Tracepoint)
	}
	if event.Filter != nil {
		s.Console.Verbosef("filter: %s", ftracetext.Filter(event.Filter))
	}
}

func eventIDs(events []*schema.Event) []wire.EventID {
	ids := make([]wire.EventID, len(events))
	for i, event := range events {
		ids[i] = event.ID
	}
	return ids
}

func (s *Session) removeEvents(events []*schema.Event) error {
	return s.send(wire.Request{Remove: &wire.Remove{Events: eventIDs(events)}})
}
