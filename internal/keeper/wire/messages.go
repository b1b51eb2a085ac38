package wire

import (
	"time"

	"probesh/internal/binary/machine"
	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
)

// Audience is whose hits an event records. The kernel's pid filter belongs to
// an instance, so a session has an instance for each audience that it uses.
type Audience uint8

// The audiences.
const (
	Traced   Audience = iota // launched and attached processes, and their descendants
	Everyone                 // every process
)

// EventID numbers a session's kernel events. The keeper makes the kernel's names
// from it, and takes no name from the shell.
type EventID int

// FileID numbers a session's probed files.
type FileID int

// None is the body of a request that needs none.
type None struct{}

// Request asks for one thing: besides its ID, exactly one field is set. The
// comments name the fields of the Reply that answer it.
type Request struct {
	ID RequestID

	// These need no session. The keeper answers them as they come, beside the rest.

	// Tracepoints lists the kernel's tracepoints: Tracepoints.
	Tracepoints *None `json:",omitempty"`
	// Sessions lists all sessions on the machine: Sessions.
	Sessions *None `json:",omitempty"`
	// Survey describes living processes: Processes, Names.
	Survey *Survey `json:",omitempty"`
	// LookUp finds files that only root may see: Found. ReadCode reads one: Code.
	LookUp   *LookUp   `json:",omitempty"`
	ReadCode *ReadCode `json:",omitempty"`

	// The rest are answered in the order that they were sent.

	// Begin starts a session, which has nothing in the kernel yet: Session.
	Begin *None `json:",omitempty"`
	// Adopt takes over the session that another keeper left: Session. Its events
	// stay in the kernel until the first Flush.
	Adopt *Adopt `json:",omitempty"`
	// Discard removes the session with this id, if no keeper holds it.
	Discard string `json:",omitempty"`
	// Open pins files that are to be probed, all of them or none: Opened.
	Open []File `json:",omitempty"`
	// Close lets go of those of these files that nothing probes.
	Close  []FileID `json:",omitempty"`
	Follow *Follow  `json:",omitempty"`
	// Flush sends all that has been recorded so far.
	Flush *None `json:",omitempty"`
	// Pace has all that is recorded sent unasked, at this interval.
	Pace time.Duration `json:",omitempty"`
	// Inspect looks for the breakpoints in processes' memory: Placements.
	Inspect []int32 `json:",omitempty"`
	// Recheck asks what has become of the probed files: Changes.
	Recheck *None `json:",omitempty"`
	// Switches starts or stops the recording of context switches.
	Switches *bool `json:",omitempty"`

	// BPF is for the BPF engine: BPF.
	BPF *BPFRequest `json:",omitempty"`

	// These are the ftrace engine's.

	// BufferKB gives the session a buffer of this size for each CPU: Layout.
	BufferKB int `json:",omitempty"`
	// Install gives the kernel events, all of them or none: Defined.
	Install *Install `json:",omitempty"`
	Remove  *Remove  `json:",omitempty"`
	// Count reads the kernel's own counts: Counts.
	Count *Count `json:",omitempty"`
	// Keep makes the session outlive the keeper under a name, or not if empty.
	Keep *string `json:",omitempty"`
}

// NeedsNoSession says whether the keeper answers the request beside the others.
func (r *Request) NeedsNoSession() bool {
	return r.Tracepoints != nil || r.Sessions != nil || r.Survey != nil || r.LookUp != nil || r.ReadCode != nil
}

// RequestID ties a Reply to its Request.
type RequestID uint64

// Install lists events in the order for enabling.
type Install struct {
	Events []Event
	// CheckOnly has the kernel look at the definitions, and leaves nothing there.
	CheckOnly bool
}

// Defined is what the kernel made of one event.
type Defined struct {
	Format tracefs.Format
	// Lines are the definitions that it was given, one for each site.
	Lines []string
}

// Opened is what the keeper saw of a file that it pinned.
type Opened struct {
	// Path and Mapped name the file as a process's mappings do.
	Path   string
	Mapped procfs.FileID
	// Overlay says that it lies on overlayfs, where a write makes it another file.
	Overlay bool `json:",omitempty"`
	// Recorded, unless zero, is what the side band calls it in place of Mapped.
	Recorded procfs.FileID `json:",omitzero"`
	// SharesNumbers says that other files may have the same Mapped, as in btrfs subvolumes.
	SharesNumbers bool `json:",omitempty"`
}

// Adopt names a session to take over.
type Adopt struct {
	ID    string
	Files []AdoptedFile
	// Events are its enabled events, as they were defined.
	Events []Event
	// Reported are the losses that the shell has been told of already.
	Reported []Loss
}

// Loss is how many records one CPU's buffer has lost.
type Loss struct {
	Audience Audience
	CPU      uint16
	Records  uint64
}

// AdoptedFile is a probed file of an adopted session, as it was when opened.
type AdoptedFile struct {
	File
	Mapped procfs.FileID
}

// File is a file to probe. The keeper refuses it if it is no longer what the
// shell read.
type File struct {
	ID            FileID
	Path          string
	Device, Inode uint64
	Size, ModTime int64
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

// Remove disables events.
type Remove struct {
	Events []EventID
	// Purge also deletes the definitions of all disabled events, which clears
	// the buffers. It is for moments when nothing can be recorded.
	Purge bool
}

// Follow adds a process to the Traced audience.
type Follow struct {
	PID int32
	// Family adds its other threads and its living descendants too.
	Family bool
	// EndsWithShell has the keeper end it, with its descendants, if the shell is killed.
	EndsWithShell bool `json:",omitempty"`
}

// Count asks for hit counts.
type Count struct {
	// Reset clears each event's Reached once it has been read.
	Reset bool
}

// Survey chooses processes: one with its descendants, or all if PID is 0.
type Survey struct{ PID int32 }

// Reply answers a Request.
type Reply struct {
	ID RequestID
	// Began and Time are the traced machine's clock, which stamps all records, before and
	// after the request was carried out. For Follow, Began leaves out the preparing.
	Began, Time int64
	Error       *Error `json:",omitempty"`

	BPF         BPFReply             `json:",omitzero"`
	Session     *Session             `json:",omitempty"`
	Layout      ring.Layout          `json:",omitzero"`
	Opened      []Opened             `json:",omitempty"`
	Defined     []Defined            `json:",omitempty"`
	Counts      map[EventID]Counts   `json:",omitempty"`
	Processes   []procfs.Description `json:",omitempty"`
	Names       map[int32]string     `json:",omitempty"`
	Placements  []Placement          `json:",omitempty"`
	Changes     map[FileID]Change    `json:",omitempty"`
	Found       []machine.Match      `json:",omitempty"`
	Code        []byte               `json:",omitempty"`
	Tracepoints []string             `json:",omitempty"`
	Sessions    []SessionStatus      `json:",omitempty"`
}

// Session describes the keeper's session.
type Session struct {
	ID string
	// NoSideband says why processes cannot be followed, if they cannot.
	NoSideband string `json:",omitempty"`
	// Followed lists the traced threads of an adopted session.
	Followed []int32 `json:",omitempty"`
}

// Counts are the kernel's counts for one event.
type Counts struct {
	// Hits has, for each site, the hits by any process before any filter.
	Hits []uint64
	// Reached says whether the event's audience hit it, even if its filter
	// dropped the record. It is nil without a filter, or if it cannot be told.
	Reached *bool `json:",omitempty"`
}

// Placement is what a process's memory shows of the breakpoints in one file.
type Placement struct {
	PID  int32
	File FileID
	// Present lists the offsets that hold a breakpoint, and Missing those that
	// are mapped as code and do not. Both are sorted.
	Present, Missing []uint64
}

// Change is what has happened to a probed file since it was opened.
type Change uint8

// The changes to a file.
const (
	Unchanged Change = iota
	// Replaced: its path now leads to another inode, or to none.
	Replaced
	// Rewritten: the same inode now holds other code.
	Rewritten
)

// SessionStatus is a session that exists in the kernel.
type SessionStatus struct {
	ID string
	// Live says that a keeper holds it.
	Live bool
	// Kept is the name that it is kept under, or empty.
	Kept string
}

// Cause classifies the errors that the shell explains in its own terms.
type Cause uint8

// The causes of an Error.
const (
	Other         Cause = iota
	BadDefinition       // the kernel refused the definition of site number Site
	BadFilter
	BadInstruction // the kernel cannot probe the instruction at one of the sites
)

// Error is a request's failure.
type Error struct {
	Cause   Cause
	Message string
	Event   EventID
	Site    int
	// Word is the part of a definition or filter that the kernel pointed at.
	Word string
}

func (e *Error) Error() string { return e.Message }
