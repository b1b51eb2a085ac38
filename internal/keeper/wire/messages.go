package wire

import (
	"time"

	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/tracefs"
)

// The methods that need no session.
const (
	// Tracepoints lists the kernel's tracepoints, as "group:event".
	Tracepoints Method[None, []string] = "machine/tracepoints"
	// Format gives the layout of a tracepoint's records, which has no fields if there is no such tracepoint.
	Format Method[tracefs.Event, tracefs.Format] = "machine/format"
	// Sessions lists all sessions on the machine.
	Sessions Method[None, []SessionStatus] = "machine/sessions"
	// Discard removes the session with this id, if no keeper holds it.
	Discard Method[string, None] = "machine/discard"
	// Survey describes a living process and its descendants or, given 0, every process.
	Survey Method[int32, []procfs.Description] = "machine/survey"
)

// The methods of a session.
const (
	// Begin starts a session, which has nothing in the kernel yet. Given an Adoption, it takes
	// over the one that another keeper left, whose events stay in the kernel until the first Flush.
	Begin Method[*Adoption, Session] = "session/begin"
	// Open pins files that are to be probed, all of them or none.
	Open Method[[]File, []Opened] = "session/open"
	// Close lets go of files, each as soon as nothing probes it.
	Close Method[[]FileID, None] = "session/close"
	// Follow has every source trace a process. It gives the time from which they do.
	Follow Method[Process, int64] = "session/follow"
	// SetAlone says whether the children of followed processes are left out.
	SetAlone Method[bool, None] = "session/alone"
	// Flush sends all that has been recorded so far. It gives the Greeting's Epoch afresh, since
	// a suspend or a change of the time of day moves that.
	Flush Method[None, int64] = "session/flush"
	// MeasureCPU gives the time that has been used since the session began.
	MeasureCPU Method[None, CPUTime] = "session/cpu"
	// SetPace has all that is recorded sent unasked, at this interval.
	SetPace Method[time.Duration, None] = "session/pace"
	// UseOneCPU says whether the keeper has so little to do that it is to run on one CPU at a time.
	UseOneCPU Method[bool, None] = "session/onecpu"
	// Inspect looks for the breakpoints in a process's memory.
	Inspect Method[int32, []Placement] = "session/inspect"
	// Recheck asks what has become of the probed files.
	Recheck Method[None, map[FileID]Change] = "session/recheck"
)

// Audience is whose hits an event records. The kernel's pid filter belongs to
// an instance, so a session has an instance for each audience that it uses.
type Audience uint8

// The audiences.
const (
	Traced   Audience = iota // launched and attached processes, and their descendants
	Everyone                 // every process
)

// FileID numbers a session's probed files.
type FileID int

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

// Adoption names a session to take over.
type Adoption struct {
	ID    string
	Files []AdoptedFile
	// Events are its enabled events, as they were defined.
	Events []Event
	// Reported are the losses that the shell has been told of already.
	Reported []Loss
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

// Process is one that is to join the Traced audience.
type Process struct {
	PID int32
	// Family adds its other threads and its living descendants too.
	Family bool
	// EndsWithShell has the keeper end it, with its descendants, if the shell is killed.
	EndsWithShell bool `json:",omitempty"`
	// IsNew says that it has not been followed yet, so that its CPU time is not being counted.
	IsNew bool `json:",omitempty"`
}

// CPUTime is the nanoseconds that the followed threads have run for, and those of all programs
// together. Each is 0 if it is not known.
type CPUTime struct{ Traced, Machine int64 }

// Session describes the keeper's session.
type Session struct {
	ID string
	// NoSideband says why processes cannot be followed, if they cannot.
	NoSideband string `json:",omitempty"`
	// Followed lists the traced threads of an adopted session.
	Followed []int32 `json:",omitempty"`
	// Names are the kernel's names for the threads in an adopted session's records.
	Names map[int32]string `json:",omitempty"`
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
