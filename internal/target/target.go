// Package target is the traced machine, as the rest of probesh may see it.
//
// Nothing above this package opens a traced file by its path, reads /proc, starts
// a program or reads a clock to compare with an event. The machine's clock comes
// with each reply of its keeper.
package target

import (
	"context"
	"time"

	"probesh/internal/binary/machine"
	"probesh/internal/keeper/client"
	"probesh/internal/kernel/procfs"
	"probesh/internal/target/launch"
)

// Target is a machine that can be traced. It is safe for concurrent use.
type Target interface {
	// Files are its programs and libraries.
	Files() machine.Files
	// Self describes probesh as it runs there.
	Self(ctx context.Context) (Self, error)
	// IsRemote says that it is reached over a link, which may drop at any time.
	IsRemote() bool
	// StartKeeper starts a keeper as root. It may ask the user for a password.
	StartKeeper(ctx context.Context) (client.Conn, error)

	// Start readies a program, which does not run until its gate is released. With
	// a scope prefix, it is in a new scope of the user's systemd, and has that
	// manager's environment.
	Start(ctx context.Context, spec launch.Spec, scopePrefix string) (Gate, error)
	// Run runs a program to its end, or stops it when ctx ends.
	Run(ctx context.Context, spec launch.Spec) (launch.Result, error)
	// RemoveNameFiles removes the files that a launch has caused.
	RemoveNameFiles(ctx context.Context, files launch.NameFiles) error
	// Watch finds a process that is already running.
	Watch(ctx context.Context, pid int32) (Program, error)
	// Named lists the living processes that have a command name.
	Named(ctx context.Context, name string) ([]procfs.Status, error)

	// Scopes lists the scopes of the user's systemd.
	Scopes(ctx context.Context) ([]string, error)
	// StopScopes stops those that match a glob, and returns their names.
	StopScopes(ctx context.Context, glob string, timeout time.Duration) ([]string, error)

	Notes
}

// Self is probesh on the traced machine.
type Self struct {
	// Path is its file, and PID its unprivileged process.
	Path string
	PID  int32
	// Root says that it needs no help to start a keeper.
	Root bool
}

// Program is a process that was launched or found running.
type Program interface {
	Identity() Identity
	// Done is closed when it has ended. Its descendants may live on.
	Done() <-chan struct{}
	// ExitCode is its status, or 128+N if signal N killed it. It is known only for
	// a launched program that has ended.
	ExitCode() (code int, known bool)
	// Stop ends it with SIGTERM, and with SIGKILL after timeout. A launched program's
	// descendants end with it; family lists those that /proc may not show as such.
	Stop(timeout time.Duration, family []int32) error
}

// Identity is what never changes about a Program.
type Identity struct {
	PID int32
	// Argv is just its name, if it was found running.
	Argv []string
	// Scope is the systemd scope that it was launched in, or empty.
	Scope string
}

// Gate is a Program that is yet to begin. It must be released or abandoned.
type Gate interface {
	Program
	// Release lets the program begin, and returns once it has.
	Release() error
	// Abandon ends the process without running the program.
	Abandon()
}

// Notes store, by a session's id, what the kernel cannot remember of a kept
// session. They are the user's files, so that the keeper writes none.
type Notes interface {
	SaveNotes(ctx context.Context, id string, notes []byte) error
	LoadNotes(ctx context.Context, id string) ([]byte, error)
	// RemoveNotes is no error if there are none.
	RemoveNotes(ctx context.Context, id string) error
}
