// Package remote is another machine, the device, as a target. It is reached
// through ssh, where an agent does what the local target does here.
package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"probesh/internal/base/memory"
	"probesh/internal/binary/machine"
	"probesh/internal/kernel/procfs"
	"probesh/internal/target"
	"probesh/internal/target/launch"
	"probesh/internal/target/link"
	"probesh/internal/target/ssh"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// Options say whom to reach, and connect the Device to the user.
type Options struct {
	// Host is [USER@]HOST, as ssh takes it.
	Host string
	// Version is this probesh's.
	Version string
	Console *console.Console
	// Interactive says that there is a prompt.
	Interactive bool
}

// Device is a machine at the other end of one ssh connection. It logs in when it
// is first needed. The methods are those of target.Target.
type Device struct {
	Options
	// life ends with Close, or when probesh is told to end.
	life    context.Context
	endLife context.CancelFunc

	connect func() (*connection, error)
	mu      sync.Mutex
	current *connection // nil until the login has succeeded

	// activity grows whenever a program starts, writes or ends.
	activity atomic.Uint64
	found    recent[machine.Match]
	existing recent[[]machine.File]
}

var _ target.Target = (*Device)(nil)

// connection is a Device that has been logged in to.
type connection struct {
	ssh        *ssh.Conn
	link       *link.Link
	programs   *programs
	foreground *foreground
}

// New returns a Device. If ctx ends, so does a login that is under way.
func New(ctx context.Context, options Options) *Device {
	d := &Device{Options: options}
	d.life, d.endLife = context.WithCancel(ctx)
	d.connect = sync.OnceValues(d.login)
	return d
}

// Connect logs in now, unless that has been done.
func (d *Device) Connect() error {
	_, err := d.connect()
	return err
}

func (d *Device) login() (*connection, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	progress := &render.Progress{Console: d.Console, Label: "probesh to " + d.Host}
	defer d.Console.EndProgress()
	conn, err := ssh.Dial(d.life, ssh.Options{
		Host: d.Host, Version: d.Version, Stderr: remarks{d.Console}, Progress: progress.Show,
	})
	if err != nil {
		return nil, machine.UnreachableError{Err: err}
	}
	d.Console.Verbosef("%s is an %s machine, and runs probesh %s", d.Host, conn.Greeting.Arch, conn.Greeting.Version)
	c := &connection{ssh: conn, link: link.ToDevice(conn), programs: newPrograms()}
	// A script that outgrows the budget is stopped first, and keeps its link.
	c.link.EndAbove(memory.Budget() / 8 * 9)
	c.foreground = &foreground{link: c.link}
	go c.followNotices(&d.activity)
	d.current = c
	return c, nil
}

// remarks shows what ssh and the device write to standard error, as text.
type remarks struct{ console *console.Console }

func (r remarks) Write(p []byte) (int, error) {
	r.console.Err.Printf("%s", console.EscapeLines(strings.ReplaceAll(string(p), "\r\n", "\n")))
	return len(p), nil
}

// Close logs out. Programs in a scope live on.
func (d *Device) Close() {
	d.endLife()
	d.mu.Lock()
	c := d.current
	d.mu.Unlock()
	if c == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), link.Silence)
	defer cancel()
	patience := 3 * time.Second
	if _, err := link.Goodbye.Call(ctx, c.link, true); err != nil {
		patience = 0
	}
	c.link.Close()
	c.ssh.Wait(patience)
}

// explain names the host of a lost link, and leaves other errors as they are.
func (d *Device) explain(err error) error {
	if !errors.As(err, new(link.LostError)) {
		return err
	}
	return machine.UnreachableError{Err: fmt.Errorf("the link to %s was lost: %w", d.Host, err)}
}

// call asks the device one question.
func call[Q, A any](ctx context.Context, d *Device, method link.Method[Q, A], question Q) (A, error) {
	c, err := d.connect()
	if err != nil {
		var none A
		return none, err
	}
	answer, err := method.Call(ctx, c.link, question)
	return answer, d.explain(err)
}

// Files implements target.Target.
func (d *Device) Files() machine.Files { return files{d} }

// Self implements target.Target.
func (d *Device) Self(ctx context.Context) (target.Self, error) { return call(ctx, d, link.Self, true) }

// Named implements target.Target.
func (d *Device) Named(ctx context.Context, name string) ([]procfs.Status, error) {
	return call(ctx, d, link.Named, name)
}

// Scopes implements target.Target.
func (d *Device) Scopes(ctx context.Context) ([]string, error) {
	return call(ctx, d, link.Scopes, true)
}

// RemoveNameFiles implements target.Target.
func (d *Device) RemoveNameFiles(ctx context.Context, files launch.NameFiles) error {
	_, err := call(ctx, d, link.RemoveNameFiles, files)
	return err
}

// StopScopes implements target.Target.
func (d *Device) StopScopes(ctx context.Context, glob string, timeout time.Duration) ([]string, error) {
	return call(ctx, d, link.StopScopes, link.StopScopesRequest{Glob: glob, Timeout: timeout})
}

// SaveNotes implements target.Notes.
func (d *Device) SaveNotes(ctx context.Context, id string, notes []byte) error {
	_, err := call(ctx, d, link.SaveNotes, link.Notes{ID: id, Text: notes})
	return err
}

// LoadNotes implements target.Notes.
func (d *Device) LoadNotes(ctx context.Context, id string) ([]byte, error) {
	return call(ctx, d, link.LoadNotes, id)
}

// RemoveNotes implements target.Notes.
func (d *Device) RemoveNotes(ctx context.Context, id string) error {
	_, err := call(ctx, d, link.RemoveNotes, id)
	return err
}
