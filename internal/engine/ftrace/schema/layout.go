package schema

import (
	"cmp"
	"fmt"
	"slices"

	"probesh/internal/engine/calls"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
)

// Layout gathers the sites of probes into events.
type Layout struct {
	events map[eventKey]*Event
	order  []eventKey
}

type eventKey struct {
	rank         int
	audience     wire.Audience
	kernelReturn bool
	fields       string
	filter       string
}

// rank orders events for enabling. Where several share an instruction the
// kernel runs the last enabled first, so an entry is recorded before a return.
func rank(slot *Slot) int {
	if slot.Role == probe.Return {
		return 0
	}
	return 1
}

// Add lays out a probe. After an error, the Layout is as it was.
func (l *Layout) Add(spec *Spec) error {
	if err := spec.Filter.Check(spec.Plan); err != nil {
		return err
	}
	if err := CheckValues(spec.Plan); err != nil {
		return err
	}
	filter, err := placeFilter(spec.Filter, spec.Plan)
	if err != nil {
		return err
	}
	rules, telling := calls.Rules(spec.Plan, filter.onEntries), spec.Plan.EntriesTellingCaller(spec.Filter)
	for i, site := range spec.Plan.Sites {
		l.addSite(spec, i, filter, rules[i], slices.Contains(telling, site.Offset))
	}
	return nil
}

// Events returns the events in the order for enabling, numbered from first.
func (l *Layout) Events(first wire.EventID) []*Event {
	slices.SortStableFunc(l.order, func(a, b eventKey) int { return cmp.Compare(a.rank, b.rank) })
	events := make([]*Event, len(l.order))
	for i, key := range l.order {
		events[i] = l.events[key].withSiteField()
		events[i].ID = first + wire.EventID(i)
	}
	return events
}

// withSiteField returns a copy whose records say which site made them. A lone
// site is spared that, which is a ninth of the bytes of a timed call.
func (e Event) withSiteField() *Event {
	if len(e.Sites) > 1 {
		e.Fields = append([]wire.Field{{Name: SiteField, Type: probe.Type{Size: 4}}}, e.Fields...)
		e.Sites = slices.Clone(e.Sites)
		for i := range e.Sites {
			e.Sites[i].Fetches = append([]*probe.Operand{probe.Constant(int64(i))}, e.Sites[i].Fetches...)
		}
	}
	return &e
}

func (l *Layout) addSite(spec *Spec, index int, filter filter, rule calls.Rule, entryTellsCaller bool) {
	site := &spec.Plan.Sites[index]
	slot := Slot{Probe: spec.Key, Site: index, Rule: rule, FrameOffset: site.Frame.Offset}
	row := row{arch: spec.Plan.Arch}
	row.frame(site.Frame)
	if site.Role == probe.Reset {
		row.caller(spec, site, false)
		l.place(spec, site, slot, row, nil)
		return
	}
	isFiltered := filter.onEntries
	labels, fetches := valuesOf(spec.Plan, site)
	if site.Role == probe.Return {
		isFiltered = filter.onReturns && site.Retval != nil
		if !spec.Plan.Returns || filter.onReturns && site.Retval == nil {
			slot.Use = Silent
		}
		if site.KernelReturn && !entryTellsCaller {
			l.addNote(spec, index)
		}
		if slot.When = site.When; site.When != 0 {
			row.add(FlagsField, word, probe.InRegister(probe.Flags))
		}
		if !site.KernelReturn && (site.When == 0 || site.Shared) {
			row.caller(spec, site, site.Shared)
		}
	} else {
		row.caller(spec, site, slot.Opens || entryTellsCaller)
	}
	slot.Values = row.values(spec, labels, fetches)
	if !isFiltered {
		l.place(spec, site, slot, row, nil)
		return
	}
	slot.Filter = filter.inDecoder
	l.place(spec, site, slot, row, filter.inKernel)
}

// addNote records the caller where a kernel return probe is about to hide it
// from stacks. The breakpoint is there anyway.
func (l *Layout) addNote(spec *Spec, index int) {
	site := probe.Site{Offset: spec.Plan.Sites[index].Offset, Frame: spec.Plan.EntryFrame()}
	row := row{arch: spec.Plan.Arch}
	row.frame(site.Frame)
	row.caller(spec, &site, true)
	l.place(spec, &site, Slot{Probe: spec.Key, Site: index, Use: Note, FrameOffset: site.Frame.Offset}, row, nil)
}

func (l *Layout) place(spec *Spec, site *probe.Site, slot Slot, row row, filter *probe.Condition) {
	if site.Role.Counts() && slot.Use != Note && spec.Plan.Stack != probe.NoStack {
		row.stack(site.Caller)
	}
	key := eventKey{rank(&slot), spec.Audience, site.KernelReturn, fmt.Sprint(row.fields), ftracetext.Filter(filter)}
	if slot.Filter != nil {
		key.filter = spec.Filter.Text
	}
	event, ok := l.events[key]
	if !ok {
		event = &Event{Event: wire.Event{
			Audience: spec.Audience, Filter: filter, Return: site.KernelReturn, Fields: row.fields,
		}}
		if l.events == nil {
			l.events = map[eventKey]*Event{}
		}
		l.events[key], l.order = event, append(l.order, key)
	}
	event.Sites = append(event.Sites, wire.Site{
		File: spec.File, Offset: site.Offset, Semaphore: site.Semaphore, Fetches: fromSite(row.fetches, site.Offset),
	})
	event.Slots = append(event.Slots, slot)
}
