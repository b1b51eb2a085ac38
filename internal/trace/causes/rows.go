package causes

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"probesh/internal/binary/names"
	"probesh/internal/trace"
)

// Row is the causes that a reader takes for one: those with one reason, in one function of the user's own.
// Waits are also at one line, since each line waits for something else, and time in the kernel is in one system call.
type Row struct {
	// Cause is the heaviest of them.
	*Cause
	// Total and AllSamples add up their weights and their samples.
	Total      int64
	AllSamples int
	// Calls is how many slow calls it had a real part in, or 0 if they were not counted.
	Calls int
	// alike is how much of Total has the whereabouts of the Cause.
	alike int64
}

type rowKey struct {
	state          State
	reason         Reason
	where, syscall string
}

func rowKeyOf(c *Cause) rowKey {
	if c.State == Blocked {
		return rowKey{c.State, c.Reason, c.Where(), ""}
	}
	return rowKey{c.State, c.Reason, c.ownFunction(), c.syscall()}
}

// syscall words the system call that the cause ran in, if any. Where the kernel's stack
// has lost its name to a jump, the library function that made it must do.
func (c *Cause) syscall() string {
	if c.Reason != Syscall {
		return ""
	}
	if name := SyscallIn(c.Kernel); name != "" {
		return "the system call " + name
	}
	if called, _ := c.around(); called != "" {
		return "a system call of " + names.Abridge(called)
	}
	return "a system call"
}

// splitWaits ranks the lines of each wait by themselves.
func splitWaits(list []Cause) []Cause {
	split := make([]Cause, 0, len(list))
	for _, c := range list {
		if c.State == Blocked {
			split = append(split, c.parts()...)
		} else {
			split = append(split, c)
		}
	}
	rank(split)
	return split
}

// RowsOf gathers ranked causes into rows, heaviest first.
func RowsOf(list []Cause) []Row {
	var rows []Row
	places := map[rowKey]int{}
	list = splitWaits(list)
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
		if c.Reason == Code && c.hasWhereaboutsOf(rows[at].Cause) {
			rows[at].alike += c.Weight()
		}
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
	return fmt.Sprintf("%s (%s)", names.Abridge(own.Function), path.Base(own.Source))
}

// ownFunction names the user's own function. A program may do all its waiting in one, so where
// no line tells a wait from another, its callers must.
func (c *Cause) ownFunction() string {
	const shown = 3
	if own := c.Own(); own.Source != "" || c.State != Blocked || len(c.Lines) == 0 {
		return own.Function
	}
	callers := c.Functions()[trace.OwnIndex(c.Lines):]
	return strings.Join(callers[:min(shown, len(callers))], " ← ")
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
	switch called, host := r.whereabouts(); {
	case r.State == Runnable && r.Culprit != nil:
		what += ": " + r.Culprit.withOthers() + " had it"
	case called != "":
		what += ", in " + called
	case host != "":
		what += "; inlined in " + host
	}
	switch {
	case r.IsRough() && r.AllSamples == 0:
		what += " (no sample says where)"
	case r.IsRough():
		what += fmt.Sprintf(" (samples: only %d)", r.AllSamples)
	}
	return what
}

// whereabouts is around, where that goes for most of the row.
func (r Row) whereabouts() (called, host string) {
	if 3*r.alike < 2*r.Total {
		return "", ""
	}
	called, host = r.around()
	return names.Abridge(called), names.Abridge(host)
}

// waysIn are the functions by which a script calls anything of V8's or Python's.
var waysIn = regexp.MustCompile(`CEntry_|^_PyEval_|[vV]ectorcall`)

// around names the library function that the user's own has called, and the one that it is inlined in, if any.
func (c *Cause) around() (called, host string) {
	if len(c.Lines) == 0 {
		return "", ""
	}
	own := trace.OwnIndex(c.Lines)
	for _, line := range c.Lines[:own] {
		if !line.Inlined && !waysIn.MatchString(line.Function) {
			called = line.Function
		}
	}
	if at := slices.IndexFunc(c.Lines[own:], func(l trace.Line) bool { return !l.Inlined }); at > 0 {
		host = c.Lines[own+at].Function
	}
	return called, host
}

func (c *Cause) hasWhereaboutsOf(other *Cause) bool {
	called, host := c.around()
	otherCalled, otherHost := other.around()
	return called == otherCalled && (called != "" || host == otherHost)
}

var phrases = map[Reason]string{
	Code: "ran", PageFault: "page faults",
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
	case c.Reason == Syscall:
		return "ran in " + c.syscall()
	case c.Reason == Other && has(c.Kernel, stopSigns):
		return "was stopped, by a signal, a debugger or a freezer"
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
