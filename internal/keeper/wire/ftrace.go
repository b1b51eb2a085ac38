package wire

import (
	"fmt"

	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
)

// Ftrace is the source that records through tracefs. It alone can outlive a keeper, so its
// events are part of an Adoption.
const Ftrace Source = "ftrace"

// The methods of Ftrace.
const (
	// SetBufferKB gives the session a buffer of this size for each CPU. It must come first.
	SetBufferKB Method[int, ring.Layout] = "ftrace/buffer"
	// Install gives the kernel events, all of them or none, and enables them in that order.
	Install Method[[]Event, []Defined] = "ftrace/install"
	Remove  Method[Removal, None]      = "ftrace/remove"
	// Count reads the kernel's own counts. Given true, it then clears each event's Reached.
	Count Method[bool, map[EventID]Counts] = "ftrace/count"
	// Keep makes the session outlive the keeper under a name, or not if that is empty.
	Keep Method[string, None] = "ftrace/keep"
)

// EventID numbers a session's kernel events. The keeper makes the kernel's names
// from it, and takes no name from the shell.
type EventID int

// Defined is what the kernel made of one event.
type Defined struct {
	Format tracefs.Format
	// Lines are the definitions that it was given, one for each site.
	Lines []string
}

// Event is one kernel event: a tracepoint, or uprobe sites with the same fields.
type Event struct {
	ID       EventID
	Audience Audience
	// Filter tests fields by their names.
	Filter *probe.Condition `json:",omitempty"`
	// Tracepoint is set for a tracepoint, and the rest for uprobes.
	Tracepoint *tracefs.Event `json:",omitempty"`
	Return     bool           `json:",omitempty"`
	Fields     []Field        `json:",omitempty"`
	Sites      []Site         `json:",omitempty"`
}

// Field is a field of a uprobe event.
type Field struct {
	Name string
	Type probe.Type
	// Count, unless 0, makes it an array, of which the site's operand is the first element.
	Count int `json:",omitempty"`
}

// Site is one breakpoint of an event.
type Site struct {
	File      FileID
	Offset    uint64
	Semaphore uint64 `json:",omitempty"`
	// Fetches has an operand for each of the event's fields.
	Fetches []*probe.Operand
}

// Removal disables events.
type Removal struct {
	Events []EventID
	// Purge also deletes the definitions of all disabled events, which clears
	// the buffers. It is for moments when nothing can be recorded.
	Purge bool
}

// Counts are the kernel's counts for one event.
type Counts struct {
	// Hits has, for each site, the hits by any process before any filter.
	Hits []uint64
	// Reached says whether the event's audience hit it, even if its filter
	// dropped the record. It is nil without a filter, or if it cannot be told.
	Reached *bool `json:",omitempty"`
}

// Loss is how many records one CPU's buffer has lost.
type Loss struct {
	Audience Audience
	CPU      uint16
	Records  uint64
}

// CheckSize says why a record of the event could outgrow the page in which the kernel
// builds it. Of the kernel's strings, only the thread's name has a bound.
func (e *Event) CheckSize() error {
	const most, threadName = 3072, 4 + 16
	size := 0
	for i, field := range e.Fields {
		if field.Type.Kind != probe.String {
			size += field.Type.Size * max(1, field.Count)
			continue
		}
		size += threadName
		for _, site := range e.Sites {
			if site.Fetches[i].Op != probe.OpThreadName || field.Count != 0 {
				return fmt.Errorf("the field %s is a string with no bound", field.Name)
			}
		}
	}
	if size > most {
		return fmt.Errorf("its values take %d bytes, and a record has room for %d", size, most)
	}
	return nil
}
