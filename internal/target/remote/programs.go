package remote

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"probesh/internal/binary/machine"
	"probesh/internal/target"
	"probesh/internal/target/launch"
	"probesh/internal/target/link"
)

// maxCaptured bounds what Run keeps of a program's output.
const maxCaptured = 128 << 20

// program is a process on the device, as a target.Gate.
type program struct {
	device     *Device
	connection *connection
	handle     link.Handle
	identity   target.Identity
	mode       launch.Mode
	launched   bool

	done chan struct{}
	// exit may be read once done is closed.
	exit link.Notice
}

// programs are those whose end has not been heard of.
type programs struct {
	mu      sync.Mutex
	last    link.Handle
	running map[link.Handle]*program
	lost    bool // the link has ended
}

func newPrograms() *programs { return &programs{running: map[link.Handle]*program{}} }

// add gives a program its handle.
func (all *programs) add(p *program) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.last++
	p.handle, p.done = all.last, make(chan struct{})
	if all.lost {
		close(p.done)
		return
	}
	all.running[p.handle] = p
}

func (all *programs) end(notice link.Notice) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if p := all.running[notice.Ended]; p != nil {
		delete(all.running, notice.Ended)
		p.exit = notice
		close(p.done)
	}
}

// endAll wakes all that wait for a program, as no more news can come.
func (all *programs) endAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, p := range all.running {
		close(p.done)
	}
	all.running, all.lost = nil, true
}

// followNotices passes on the programs' output and their ends, until the link ends.
func (c *connection) followNotices(activity *atomic.Uint64) {
	_ = link.Notices.Ask(context.Background(), c.link, true, func(notice link.Notice) error {
		// The programs write as they would on this machine, past the console.
		if len(notice.Stdout) > 0 {
			_, _ = os.Stdout.Write(notice.Stdout)
		}
		if len(notice.Stderr) > 0 {
			_, _ = os.Stderr.Write(notice.Stderr)
		}
		activity.Add(1)
		c.programs.end(notice)
		return nil
	})
	c.link.Close()
	c.programs.endAll()
}

func (d *Device) newProgram() (*program, error) {
	c, err := d.connect()
	if err != nil {
		return nil, err
	}
	p := &program{device: d, connection: c}
	c.programs.add(p)
	d.activity.Add(1)
	return p, nil
}

// forget stops waiting for news of a program.
func (p *program) forget() { p.connection.programs.end(link.Notice{Ended: p.handle}) }

// Start implements target.Target.
func (d *Device) Start(ctx context.Context, spec launch.Spec, scopePrefix string) (target.Gate, error) {
	p, err := d.newProgram()
	if err != nil {
		return nil, err
	}
	p.launched, p.mode = true, spec.Mode
	if scopePrefix != "" {
		p.mode = launch.Independent
	}
	request := link.StartRequest{Handle: p.handle, Spec: spec, ScopePrefix: scopePrefix}
	p.identity, err = call(ctx, d, link.Start, request)
	if err != nil {
		p.forget()
		return nil, err
	}
	p.identity.Argv = spec.Argv
	return p, nil
}

// Watch implements target.Target.
func (d *Device) Watch(ctx context.Context, pid int32) (target.Program, error) {
	p, err := d.newProgram()
	if err != nil {
		return nil, err
	}
	found, err := call(ctx, d, link.Watch, link.WatchRequest{Handle: p.handle, PID: pid})
	if err != nil {
		p.forget()
		return nil, err
	}
	p.identity = target.Identity{PID: pid, Argv: []string{strings.Join(found.Argv, " ")}}
	return p, nil
}

// Run implements target.Target.
func (d *Device) Run(ctx context.Context, spec launch.Spec) (launch.Result, error) {
	p, err := d.newProgram()
	if err != nil {
		return launch.Result{}, err
	}
	defer p.forget()
	if spec.Mode == launch.Foreground {
		p.connection.foreground.share(p.done)
	}
	var stdout, stderr strings.Builder
	keep := func(output link.Output) error {
		stdout.Write(output.Stdout)
		stderr.Write(output.Stderr)
		if stdout.Len()+stderr.Len() > maxCaptured {
			return fmt.Errorf("the program wrote over %d MB; send its output to a file, with stdout=", maxCaptured>>20)
		}
		return nil
	}
	err = link.Run.Ask(ctx, p.connection.link, link.StartRequest{Handle: p.handle, Spec: spec}, keep)
	if err != nil {
		return launch.Result{}, d.explain(err)
	}
	<-p.done
	if !p.exit.CodeKnown {
		return launch.Result{}, d.explain(link.LostError{Cause: link.ErrClosed})
	}
	return launch.Result{ExitCode: p.exit.Code, Stdout: stdout.String(), Stderr: stderr.String()}, nil
}

func (p *program) Identity() target.Identity { return p.identity }
func (p *program) Done() <-chan struct{}     { return p.done }

func (p *program) ExitCode() (code int, known bool) {
	select {
	case <-p.done:
		return p.exit.Code, p.exit.CodeKnown
	default:
		return 0, false
	}
}

func (p *program) Release() error {
	if p.mode == launch.Foreground {
		p.connection.foreground.share(p.done)
	}
	_, err := call(context.Background(), p.device, link.Release, p.handle)
	return err
}

func (p *program) Abandon() {
	_, _ = call(context.Background(), p.device, link.Abandon, p.handle) // without a link, the device does so unasked
	p.forget()
}

func (p *program) Stop(timeout time.Duration, family []int32) error {
	request := link.StopRequest{Handle: p.handle, Timeout: timeout, Family: family}
	_, err := call(context.Background(), p.device, link.Stop, request)
	switch {
	case machine.IsUnreachable(err) && p.launched:
		return nil // the device stops it unasked
	case err != nil:
		return err
	}
	// The notice comes after the program's output, which may have nobody to read it.
	select {
	case <-p.done:
	case <-time.After(link.Silence):
	}
	return nil
}
