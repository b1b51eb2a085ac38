package trace

import (
	"cmp"
	"slices"
	"time"
)

// extend adds a later profile to p, which must be the only one to append to its lists.
// A stretch that was under way as p ended comes again, longer, and replaces itself.
func (p *Profile) extend(later *Profile) {
	p.Period, p.Lost = max(p.Period, later.Period), p.Lost+later.Lost
	for _, from := range later.Timelines {
		line := p.TimelineOf(from.Thread)
		if p.byActor[from.Thread.actor()] == nil {
			p.Timelines, p.byActor[from.Thread.actor()] = append(p.Timelines, line), line
		}
		line.Thread, line.Traced = from.Thread, line.Traced || from.Traced
		line.Stretches = merged(line.Stretches, from.Stretches, func(s Stretch) int64 { return s.From })
		line.Samples = merged(line.Samples, from.Samples, func(s Sample) int64 { return s.Time })
	}
	for lapse, times := range later.Lapses {
		for _, during := range times {
			p.AddLapse(lapse, during)
		}
	}
	for cpu, speeds := range later.Speeds {
		for _, speed := range speeds {
			p.AddSpeed(cpu, speed)
		}
	}
}

// merged joins two lists that are in order. Of two items with one time, it keeps the later list's.
func merged[T any](earlier, later []T, timeOf func(T) int64) []T {
	if len(later) == 0 {
		return earlier
	}
	byTime := func(a, b T) int { return cmp.Compare(timeOf(a), timeOf(b)) }
	first, isRepeated := slices.BinarySearchFunc(earlier, later[0], byTime)
	if first == len(earlier) || first == len(earlier)-1 && isRepeated {
		return append(earlier[:first], later...)
	}
	// Older history of a bystander has come to matter. Earlier windows still use the old list.
	tail := slices.Concat(later, earlier[first:])
	slices.SortStableFunc(tail, byTime)
	return slices.Concat(earlier[:first], slices.CompactFunc(tail, func(a, b T) bool { return byTime(a, b) == 0 }))
}

// How much history a Follower's windows have.
const (
	// The threads share mostRecent stretches and samples. Each CPU keeps mostOthers of its lapses and speeds.
	mostRecent, mostOthers = 1 << 18, 1 << 10
	// A thread is forgotten once nothing has been heard of it for this long, unless it is in a call.
	forgetAfter = int64(10 * time.Second)
)

// recent returns what is worth keeping of p for the next window, which may append to its lists.
// The oldest call that is still open began at openSince.
func (p *Profile) recent(now, openSince int64) *Profile {
	kept, oldest := &Profile{Period: p.Period}, now
	share := mostRecent
	for share > 1 && p.sizeWith(share) > mostRecent {
		share = share * 3 / 4
	}
	for _, line := range p.Timelines {
		stretches, samples := lastOf(line.Stretches, share), lastOf(line.Samples, share)
		if len(stretches) == 0 {
			continue
		}
		mayBeInCall := line.Traced || line.Thread.Task != 0
		if heard := stretches[len(stretches)-1].To; heard < now-forgetAfter && (heard < openSince || !mayBeInCall) {
			continue
		}
		kept.Timelines = append(kept.Timelines, line.with(stretches, samples))
		oldest = min(oldest, stretches[0].From)
	}
	for lapse, times := range p.Lapses {
		for _, during := range lastOf(times, mostOthers) {
			if during.To > oldest {
				kept.AddLapse(lapse, during)
			}
		}
	}
	for cpu, speeds := range p.Speeds {
		for _, speed := range lastOf(speeds, mostOthers) {
			kept.AddSpeed(cpu, speed)
		}
	}
	return kept
}

func (l *Timeline) with(stretches []Stretch, samples []Sample) *Timeline {
	return &Timeline{Thread: l.Thread, Traced: l.Traced, Stretches: stretches, Samples: samples}
}

// sizeWith counts the stretches and samples, if no list is longer than share.
func (p *Profile) sizeWith(share int) (size int) {
	for _, line := range p.Timelines {
		size += min(share, len(line.Stretches)) + min(share, len(line.Samples))
	}
	return size
}

func lastOf[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// During returns the part of the profile that bears on a time.
func (p *Profile) During(during Interval) *Profile {
	part := &Profile{Period: p.Period, Speeds: p.Speeds}
	for _, line := range p.Timelines {
		if stretches := line.StretchesIn(during); len(stretches) > 0 {
			part.Timelines = append(part.Timelines, line.with(stretches, line.SamplesIn(during)))
		}
	}
	for lapse, times := range p.Lapses {
		for _, each := range times {
			if each.Clip(during).Length() > 0 {
				part.AddLapse(lapse, each)
			}
		}
	}
	return part
}

// OwnProfile returns what was recorded for this trace, without the history of earlier windows. It may be nil.
func (t *Trace) OwnProfile() *Profile {
	if t.isFrame && t.Profile() != nil {
		return t.Profile().During(t.window.Extent())
	}
	return t.store.profile
}

func (j *joiner) copyProfile(part *Trace) {
	own := part.OwnProfile()
	if own == nil {
		return
	}
	if j.joined == nil {
		joined := &Profile{}
		j.joined = joined
		j.SetProfile(func() *Profile { return joined })
	}
	j.joined.extend(own)
	for _, line := range own.Timelines {
		j.Charge(int64(len(line.Stretches))*StretchBytes + int64(len(line.Samples))*SampleBytes)
	}
}

// historyAfter returns the profile of a read, after the recent part of that of the window before it.
func historyAfter(previous, read *Trace) *Profile {
	if read.store.profile == nil {
		return nil
	}
	history := &Profile{}
	if previous != nil && previous.store.history != nil {
		s, openSince := previous.store, read.window.Start
		if len(s.seam.open) > 0 {
			openSince = s.rows.time(int(s.seam.open[0]))
		}
		history = s.history.recent(read.window.Start, openSince)
	}
	history.extend(read.store.profile)
	return history
}
