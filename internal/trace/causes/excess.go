package causes

import "sync"

// Slow calls are set against typical ones by cause, then by line, and then along each chain of waits:
// a thread that every call waits for is to blame only for what it does not usually do meanwhile.

// baseline is the causes of some typical calls. Their times, multiplied by factor, are those to expect.
type baseline struct {
	causes []Cause
	factor float64
}

// addTo adds what to expect of each cause, and of each of its lines.
func (b baseline) addTo(expected map[key]float64) {
	for _, c := range b.causes {
		expected[c.key] += b.factor * float64(c.NS)
		for _, part := range c.parts() {
			expected[part.lineKey()] += b.factor * float64(part.NS)
		}
	}
}

// meanTypical works out group.typical in an empty ledger, and sets group.usual.
func (g *group) meanTypical(l *ledger) map[key]float64 {
	const enough, enoughWithCulprits = 50_000, 500
	withCulprits := l.newLedger()
	g.usual = sync.OnceValue(func() baseline { return g.typicalCall(withCulprits, enoughWithCulprits) })
	l.leastBlamed = -1
	typical := g.typicalCall(l, enough)
	if typical.causes == nil {
		return nil
	}
	means := map[key]float64{}
	typical.addTo(means)
	return means
}

// typicalCall goes by up to so many of the calls that are not slow, which it takes at even steps.
func (g *group) typicalCall(l *ledger, most int) baseline {
	step, seen, taken := len(g.fast())/most+1, 0, 0
	for i := range g.Len() {
		if g.Duration(i) >= g.over {
			continue
		}
		if seen%step == 0 {
			l.add(g.Extent(i))
			taken++
		}
		seen++
	}
	if taken == 0 {
		return baseline{}
	}
	return baseline{l.causes(), 1 / float64(taken)}
}

func (g *group) usualFor(calls int) func() baseline {
	return func() baseline {
		one := g.usual()
		return baseline{one.causes, one.factor * float64(calls)}
	}
}

// compare ranks causes by how much they exceed what is expected of them. usuals are for their culprits.
func compare(list []Cause, expected map[key]float64, usuals []func() baseline) {
	for i := range list {
		c := &list[i]
		c.expect(expected[c.key])
		if c.byLine == nil {
			c.compareCulprit(usuals)
			continue
		}
		c.compareLines(expected, usuals)
	}
	rank(list)
}

func (c *Cause) expect(ns float64) { c.Excess, c.IsCompared = max(0, c.NS-int64(ns+0.5)), true }

// compareLines shares a cause's excess out among its lines. Theirs may add up to more, above all
// against another build, whose lines have moved.
func (c *Cause) compareLines(expected map[key]float64, usuals []func() baseline) {
	var sum int64
	for i := range c.byLine {
		part := &c.byLine[i]
		part.expect(expected[part.lineKey()])
		part.compareCulprit(usuals)
		sum += part.Excess
	}
	if sum > c.Excess {
		for i := range c.byLine {
			c.byLine[i].Excess = int64(float64(c.byLine[i].Excess) * float64(c.Excess) / float64(sum))
		}
	}
	c.showHeaviestLine()
}

// compareCulprit has the culprit of a wait set against those of the same wait in typical calls,
// if a fair part of the wait is typical.
func (c *Cause) compareCulprit(usuals []func() baseline) {
	const fairShare = 10
	if c.State != Blocked || c.Culprit == nil || (c.NS-c.Excess)*fairShare < c.NS {
		return
	}
	wait, share := c.lineKey(), float64(c.Culprit.NS)/float64(c.NS)
	for _, usual := range usuals {
		c.Culprit.usuals = append(c.Culprit.usuals, sync.OnceValue(func() baseline { return usual().during(wait, share) }))
	}
}

// during returns what the culprit of a wait did, for a share of that wait.
func (b baseline) during(wait key, share float64) baseline {
	for _, c := range b.causes {
		if c.key.chain != wait.chain {
			continue
		}
		for _, part := range c.parts() {
			if part.lineKey() == wait && part.Culprit != nil {
				return baseline{part.Culprit.Causes(), b.factor * share * float64(part.NS) / float64(part.Culprit.NS)}
			}
		}
	}
	return baseline{}
}

// compare ranks a culprit's causes by their excess, if it has any to go by.
func (c *Culprit) compare() {
	expected := map[key]float64{}
	for _, usual := range c.usuals {
		usual().addTo(expected)
	}
	if len(expected) > 0 {
		compare(c.causes, expected, c.usuals)
	}
}
