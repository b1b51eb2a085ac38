package causes

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"probesh/internal/trace"
)

// Row is the causes that a reader takes for one: those with one reason, in one function of the user's own.
type Row struct {
	// Cause is the heaviest of them.
	*Cause
	// Total and AllSamples add up their weights and their samples.
	Total      int64
	AllSamples int
	// Calls is how many slow calls it had a real part in, or 0 if they were not counted.
	Calls int
}

type rowKey struct {
	state    State
	reason   Reason
	function string
}

func rowKeyOf(c *Cause) rowKey { return rowKey{c.State, c.Reason, c.ownFunction()} }

// RowsOf gathers ranked causes into rows, heaviest first.
func RowsOf(list []Cause) []Row {
	var rows []Row
	places := map[rowKey]int{}
	for i := range list {
		c := &list[i]
		key := rowKeyOf(c)
		at, seen := places[key]
		if !seen {
			at, places[key] = len(rows), len(rows)
			rows = append(rows, Row{Cause: c})
		}
		rows[at].Total += c.Weight()
		rows[at].AllSamples += c.Samples
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Total, a.Total) })
	return slices.DeleteFunc(rows, func(r Row) bool { return r.Total == 0 })
}

// Rows is RowsOf its causes, with the calls counted unless they are very many.
func (e *Explanation) Rows() []Row {
	const mostCounted, leastShare = 2000, 10
	rows, calls := RowsOf(e.Causes), map[rowKey]int{}
	if len(e.Slow) > mostCounted {
		return rows
	}
	for _, call := range e.Slow {
		own := RowsOf(e.CausesOf(call))
		for _, row := range own {
			if row.Total*leastShare >= own[0].Total {
				calls[rowKeyOf(row.Cause)]++
			}
		}
	}
	for i := range rows {
		rows[i].Calls = calls[rowKeyOf(rows[i].Cause)]
	}
	return rows
}

// Where names the user's own function and line, or is empty if there is no stack.
func (c *Cause) Where() string {
	own := c.Own()
	if own.Source == "" {
		return c.ownFunction()
	}
	return fmt.Sprintf("%s (%s)", own.Function, path.Base(own.Source))
}

// ownFunction names the user's own function. A program may do all its waiting in one, so where
// no line tells a wait from another, its callers must.
func (c *Cause) ownFunction() string {
	const shown = 3
	if own := c.Own(); own.Source != "" || c.State != Blocked || len(c.Lines) == 0 {
		return own.Function
	}
	names := c.Functions()[trace.OwnIndex(c.Lines):]
	return strings.Join(names[:min(shown, len(names))], " ← ")
}

// fewSamples is the number below which a figure may well be out by a third.
const fewSamples = 10

// IsRough reports whether the row rests on too few samples.
func (r Row) IsRough() bool {
	return r.State == Running && r.Reason != Interrupt && r.AllSamples < fewSamples
}

// What says in a few words what the thread was doing.
func (r Row) What() string {
	what := r.doing()
	switch {
	case r.State == Runnable && r.Culprit != nil:
		what += ": " + r.Culprit.withOthers() + " had it"
	case r.State == Running && r.Reason == Code:
		what += r.whereabouts()
	}
	switch {
	case r.IsRough() && r.AllSamples == 0:
		what += " (no sample says where)"
	case r.IsRough():
		what += fmt.Sprintf(" (samples: only %d)", r.AllSamples)
	}
	return what
}

// whereabouts says which library function a thread ran in, or which function its code is part of.
func (c *Cause) whereabouts() string {
	if len(c.Lines) == 0 {
		return ""
	}
	own := trace.OwnIndex(c.Lines)
	isReal := func(l trace.Line) bool { return !l.Inlined }
	for _, called := range slices.Backward(c.Lines[:own]) {
		if isReal(called) {
			return ", in " + called.Function
		}
	}
	if host := slices.IndexFunc(c.Lines[own:], isReal); host > 0 {
		return "; inlined in " + c.Lines[own+host].Function
	}
	return ""
}

var phrases = map[Reason]string{
	Code: "ran", Syscall: "ran in a system call", PageFault: "page faults",
	Interrupt: "an interrupt, a probe or the hypervisor had the CPU",
	Preempted: "had no CPU", Woken: "was woken, and had no CPU",
	Throttled: "was throttled: its cgroup had no CPU time left",
	Futex:     "waited on a futex", Pipe: "waited on a pipe", Socket: "waited on a socket", Poll: "waited in a poll",
	Disk: "waited for a disk", Sleep: "slept", GPU: "waited for the GPU", Other: "waited",
	Lock: "waited for a lock", Channel: "waited on a channel", GC: "was held up by the garbage collector",
	Unrecorded: "unknown: it was not recorded, or its records were lost",
}

func (c *Cause) doing() string {
	syscall := SyscallIn(c.Kernel)
	switch {
	case c.State == Blocked && c.Reason == PageFault:
		return "waited in a page fault"
	case c.Reason == Syscall && syscall != "":
		return "ran in the system call " + syscall
	case c.Reason == Other && syscall != "":
		return "waited in the system call " + syscall
	}
	return phrases[c.Reason]
}

// Who names a thread or a goroutine.
func Who(t trace.Thread) string {
	if t.Goroutine != 0 {
		return fmt.Sprintf("goroutine %d", t.Goroutine)
	}
	return fmt.Sprintf("%s (tid %d)", cmp.Or(t.Comm, "a thread"), t.TID)
}

// withOthers names those who had a CPU.
func (c *Culprit) withOthers() string {
	if c.IsOneOfMany {
		return Who(c.Thread) + " and others"
	}
	return Who(c.Thread)
}

// Step is what one thread in a chain of waits did while the one before it waited.
type Step struct {
	NS   int64
	Text string
	// Depth is 1 for the first culprit, 2 for that one's, and so on.
	Depth int
}

// Chain follows the culprits of a cause to the end, as far as they hold a third of its time.
func (c *Cause) Chain() []Step { return c.appendChain(nil, 1, c.NS/3) }

func (c *Cause) appendChain(steps []Step, depth int, least int64) []Step {
	const most, leastShare = 3, 5 // the steps of each thread, which have a fifth of its time or more
	if c.Culprit == nil {
		return steps
	}
	rows := RowsOf(c.Culprit.Causes())
	if c.State == Runnable { // what matters is what it did with the CPU
		rows = slices.DeleteFunc(rows, func(r Row) bool { return r.State != Running || r.Total*leastShare < c.NS })
	}
	// However little of the time it had a CPU for, what it did with that is what there is to mend.
	own := slices.IndexFunc(rows, func(r Row) bool { return r.State != Runnable && r.Reason != Interrupt })
	for i, row := range rows {
		if i != own && i > 0 && (i >= most || row.Total*leastShare < c.Culprit.NS) {
			continue
		}
		text := Who(c.Culprit.Thread) + " " + row.meanwhile()
		if c.Culprit.Thread.Task != 0 { // the causes are those of all the goroutines to blame
			text = c.Culprit.withOthers() + " " + row.meanwhile()
		}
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
	switch {
	case r.State == Unknown:
		return "did something that was not recorded"
	case r.Reason == Interrupt:
		return "lost its CPU to an interrupt or the hypervisor"
	case r.Reason == GC && where != "" && r.Culprit == nil:
		return "did the collector's work, or had stopped the world, in " + where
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
