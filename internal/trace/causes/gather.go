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
		gathered := key{state: k.state, reason: k.reason, chain: k.site.chain}
		byKey[gathered] = append(byKey[gathered], part{k.site, e})
	}
	list := make([]Cause, 0, len(byKey))
	for k, parts := range byKey {
		slices.SortFunc(parts, func(a, b part) int { return cmp.Or(cmp.Compare(b.ns, a.ns), compareSites(a.site, b.site)) })
		c := l.causeOf(k, parts)
		for _, atLine := range splitByLine(parts) {
			c.byLine = append(c.byLine, l.causeOf(k, atLine))
		}
		if c.byLine != nil {
			c.showHeaviestLine()
		}
		list = append(list, c)
	}
	rank(list)
	return list
}

// causeOf adds up some parts, of which the first is the largest.
func (l *ledger) causeOf(k key, parts []part) Cause {
	c := Cause{State: k.state, Reason: k.reason, Lines: parts[0].lines, Truncated: parts[0].truncated, key: k}
	for _, p := range parts {
		c.NS, c.Samples = c.NS+p.ns, c.Samples+p.samples
	}
	c.Kernel = heaviestKernelStack(parts).names
	if c.NS >= l.leastBlamed {
		c.Culprit = l.culpritOf(parts, c.NS)
	}
	return c
}

// splitByLine returns nothing if all the parts are at one line of the user's own.
func splitByLine(parts []part) (split [][]part) {
	if !slices.ContainsFunc(parts, func(p part) bool { return p.own != parts[0].own }) {
		return nil
	}
	places := map[string]int{}
	for _, p := range parts {
		at, seen := places[p.own]
		if !seen {
			at, places[p.own] = len(split), len(split)
			split = append(split, nil)
		}
		split[at] = append(split[at], p)
	}
	return split
}

func heaviestKernelStack(parts []part) *kernelStack {
	if len(parts) == 1 {
		return parts[0].kernel
	}
	sums := map[*kernelStack]int64{}
	for _, p := range parts {
		sums[p.kernel] += p.ns
	}
	return slices.MaxFunc(parts, func(a, b part) int { return cmp.Compare(sums[a.kernel], sums[b.kernel]) }).kernel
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
