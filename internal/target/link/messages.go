package link

import (
	"time"

	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/jit"
	"probesh/internal/binary/machine"
	"probesh/internal/kernel/procfs"
	"probesh/internal/target"
	"probesh/internal/target/launch"
)

// AgentArg is the hidden argument that makes the probesh binary an agent.
const AgentArg = "__agent"

// Protocol numbers the messages of this file. Both ends must have the same.
const Protocol = 1

// None is a question or an answer with nothing to say. Gob refuses an empty struct.
type None bool

// The methods of machine.Files, and the two that make up its Open.
const (
	Find           Method[string, machine.Match]           = "find"
	Existing       Method[[]string, []machine.File]        = "existing"
	Needed         Method[filesearch.Needs, []string]      = "needed"
	CompleteName   Method[string, []string]                = "complete-name"
	CompletePath   Method[string, []string]                = "complete-path"
	FindIn         Method[FindInRequest, machine.Match]    = "find-in"
	VDSO           Method[None, []byte]                    = "vdso"
	GeneratedNames Method[machine.NamesRequest, jit.Batch] = "generated-names"
	// Describe takes the description that the workstation remembers, or just a
	// path. It returns the same one, without reading the file, if that still holds.
	Describe Method[Description, Description] = "describe"
	// Fetch answers a path with the file's contents, in chunks.
	Fetch Method[string, []byte] = "fetch"
)

// The methods of target.Target.
const (
	Self        Method[None, target.Self]             = "self"
	Start       Method[StartRequest, target.Identity] = "start"
	Watch       Method[WatchRequest, target.Identity] = "watch"
	Run         Method[StartRequest, Output]          = "run"
	Named       Method[string, []procfs.Status]       = "named"
	Scopes      Method[None, []string]                = "scopes"
	StopScopes  Method[StopScopesRequest, []string]   = "stop-scopes"
	SaveNotes   Method[Notes, None]                   = "save-notes"
	LoadNotes   Method[string, []byte]                = "load-notes"
	RemoveNotes Method[string, None]                  = "remove-notes"
	// RemoveNameFiles follows a launch with Spec.JIT.
	RemoveNameFiles Method[launch.NameFiles, None] = "remove-name-files"
	// Keeper starts a keeper. The device sends any prompts for a password, then
	// Started, and then the keeper's output. It finishes when the keeper has exited.
	Keeper Method[KeeperInput, KeeperOutput] = "keeper"
)

// The methods of target.Gate.
const (
	Release Method[Handle, None]      = "release"
	Abandon Method[Handle, None]      = "abandon"
	Stop    Method[StopRequest, None] = "stop"
)

// The methods that stand in for a shared terminal.
const (
	// Notices lasts as long as the link. A program's exit is told after its output.
	Notices Method[None, Notice] = "notices"
	// Input carries the standard input of programs in the foreground.
	Input Method[[]byte, None] = "input"
	// Interrupt is Ctrl-C for those programs.
	Interrupt Method[None, None] = "interrupt"
	// Goodbye says that the link is about to end on purpose.
	Goodbye Method[None, None] = "goodbye"
)

// FindInRequest has the arguments of machine.Files' FindIn.
type FindInRequest struct {
	PID  int32
	Name string
}

// Handle is the workstation's number for a program. None has the number 0.
type Handle uint64

// StartRequest asks for a program to be readied, or run.
type StartRequest struct {
	Handle      Handle
	Spec        launch.Spec
	ScopePrefix string
}

// WatchRequest asks about a process that is already running.
type WatchRequest struct {
	Handle Handle
	PID    int32
}

// StopRequest has the arguments of target.Program's Stop.
type StopRequest struct {
	Handle  Handle
	Timeout time.Duration
	Family  []int32
}

// StopScopesRequest has the arguments of target.Target's StopScopes.
type StopScopesRequest struct {
	Glob    string
	Timeout time.Duration
}

// Notes are those of one kept session.
type Notes struct {
	ID   string
	Text []byte
}

// Output is a piece of what programs have written.
type Output struct{ Stdout, Stderr []byte }

// Notice is output for the workstation's own streams, or the end of a program.
type Notice struct {
	Output
	Ended     Handle
	Code      int
	CodeKnown bool
}

// KeeperInput is bytes for the keeper, or the answer to a prompt.
type KeeperInput struct{ Data []byte }

// KeeperOutput is one of a prompt, the news that the keeper has started, and bytes from it.
type KeeperOutput struct {
	Prompt  string
	Started bool
	Data    []byte
}
