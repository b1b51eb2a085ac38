package causes

import "slices"

// Step is what one thread in a chain of waits did while the one before it waited.
type Step struct {
	NS   int64
	Text string
	// Depth is 1 for the first culprit, 2 for that one's, and so on.
	Depth int
}

// Chain follows the culprits of a cause to the end, as far as they hold a third of its time.
func (c *Cause) Chain() []Step { return c.appendChain(nil, 1, c.Weight()/3) }

func (c *Cause) appendChain(steps []Step, depth int, least int64) []Step {
	const most, leastShare = 3, 5 // the steps of each thread, which have a fifth of its time or more
	if c.Culprit == nil {
		return steps
	}
	rows := RowsOf(c.Culprit.Causes())
	if c.State == Runnable { // what matters is what it did with the CPU
		rows = slices.DeleteFunc(rows, func(r Row) bool { return r.State != Running || r.Total*leastShare < c.NS })
	}
	var total int64
	for _, row := range rows {
		total += row.Total
	}
	// However little of the time it had a CPU for, what it did with that is what there is to mend.
	own := slices.IndexFunc(rows, func(r Row) bool { return r.State != Runnable && r.Reason != Interrupt })
	for i, row := range rows {
		if i != own && i > 0 && (i >= most || row.Total*leastShare < total) {
			continue
		}
		text := c.whoIsToBlame() + " " + row.meanwhile()
		if i == own && c.State == Blocked {
			text += ", and then woke it"
		}
		steps = append(steps, Step{row.Total, text, depth})
		if row.State == Blocked && row.Total >= least {
			steps = row.appendChain(steps, depth+1, least)
		}
	}
	return steps
}

func (r Row) meanwhile() string {
	where := r.Where()
	called, host := r.whereabouts()
	switch {
	case r.State == Unknown:
		return "did something that was not recorded"
	case r.Reason == Interrupt:
		return "lost its CPU to an interrupt or the hypervisor"
	case r.Reason == GC && where != "" && r.Culprit == nil:
		return "did the collector's work, or had stopped the world, in " + where
	case r.Reason == Code && called == "" && host != "":
		return "was running " + where + ", inlined in " + host
	case r.Reason == Code && where != "":
		return "was running " + where
	case r.Reason == Code:
		return "was running"
	}
	what := r.doing()
	if r.State == Running && r.Reason == PageFault {
		what = "took page faults"
	}
	if where != "" {
		what += " in " + where
	}
	if r.State == Runnable && r.Culprit != nil {
		what += ", since " + r.Culprit.withOthers() + " had it"
	}
	return what
}

func (c *Cause) whoIsToBlame() string {
	switch {
	case c.Culprit.Thread.Task != 0: // the causes are those of all the goroutines to blame
		return c.Culprit.withOthers()
	case c.Culprit.IsOneOfMany && c.State == Blocked:
		return Who(c.Culprit.Thread) + ", one of several,"
	}
	return Who(c.Culprit.Thread)
}
