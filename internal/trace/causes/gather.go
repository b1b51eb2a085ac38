package causes

import (
	"cmp"
	"slices"

	"probesh/internal/trace"
)

// part is the time of a Cause at one site.
type part struct {
	*site
	*entry
}

// causes gathers the ledger's entries, largest first.
func (l *ledger) causes() []Cause {
	l.shareOut()
	byKey := map[key][]part{}
	for k, e := range l.entries {
		gathered := key{k.state, k.reason, k.site.chain}
		byKey[gathered] = append(byKey[gathered], part{k.site, e})
	}
	list := make([]Cause, 0, len(byKey))
	for k, parts := range byKey {
		slices.SortFunc(parts, func(a, b part) int { return cmp.Or(cmp.Compare(b.ns, a.ns), compareSites(a.site, b.site)) })
		c := Cause{State: k.state, Reason: k.reason, key: k}
		for _, p := range parts {
			c.NS, c.Samples = c.NS+p.ns, c.Samples+p.samples
		}
		own := heaviest(parts, func(p part) string { return p.own })
		c.Lines, c.Truncated = own.lines, own.truncated
		c.Kernel = heaviest(parts, func(p part) string { return p.kernel.key }).kernel.names
		if c.NS >= l.leastBlamed {
			c.Culprit = l.culpritOf(parts, c.NS)
		}
		list = append(list, c)
	}
	rank(list)
	return list
}

// heaviest sorts parts into kinds, and returns the first part of the kind that has the most time.
func heaviest(parts []part, kindOf func(part) string) part {
	if len(parts) == 1 {
		return parts[0]
	}
	sums := map[string]int64{}
	for _, p := range parts {
		sums[kindOf(p)] += p.ns
	}
	return slices.MaxFunc(parts, func(a, b part) int { return cmp.Compare(sums[kindOf(a)], sums[kindOf(b)]) })
}

// culpritOf returns the thread that is to blame for the most time, unless most of the time is nobody's.
func (l *ledger) culpritOf(parts []part, ns int64) *Culprit {
	byFlow := map[trace.Thread]*Culprit{}
	var blamed int64
	for _, p := range parts {
		for thread, b := range p.blamed {
			c := byFlow[thread.Flow()]
			if c == nil {
				c = &Culprit{Thread: *thread, of: l}
				byFlow[thread.Flow()] = c
			}
			c.NS, c.during = c.NS+b.ns, append(c.during, b.during...)
			blamed += b.ns
		}
	}
	if 2*blamed < ns {
		return nil
	}
	var worst *Culprit
	for _, c := range byFlow {
		if worst == nil || cmp.Or(cmp.Compare(c.NS, worst.NS), cmp.Compare(worst.Thread.TID, c.Thread.TID),
			cmp.Compare(worst.Thread.Task, c.Thread.Task)) > 0 {
			worst = c
		}
	}
	if worst == nil {
		return nil
	}
	worst.IsOneOfMany = 4*worst.NS < 3*blamed
	worst.Thread.Comm = cmp.Or(l.profile.TimelineOf(worst.Thread).Thread.Comm, worst.Thread.Comm)
	for _, c := range byFlow {
		if c != worst && c.Thread.Task != 0 && worst.Thread.Task != 0 {
			worst.alike, worst.NS = append(worst.alike, c), worst.NS+c.NS
		}
	}
	return worst
}
