package fakesource

import (
	"context"
	"strconv"
	"sync"
	"time"

	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/target"
	"probesh/internal/target/launch"
	"probesh/internal/target/local"
	"probesh/internal/testrig/fakekeeper"
)

// Machine is a target whose keepers and programs only pretend. Its clock advances with each request.
type Machine struct {
	local.Machine
	// Handlers answers requests. Any other is granted, with no answer.
	Handlers wire.Handlers
	// Remote is what IsRemote says.
	Remote bool
	// Keeper is the latest that was started, and Programs are all that were.
	Keeper   *fakekeeper.Keeper
	Programs []*Program

	mu      sync.Mutex
	methods []string
	now     int64
}

// NewMachine returns a machine that numbers its sessions from 1.
func NewMachine() *Machine {
	m, sessions := &Machine{Handlers: wire.Handlers{}}, 0
	wire.Begin.Answer(m.Handlers, func(*wire.Adoption) (wire.Session, error) {
		sessions++
		return wire.Session{ID: strconv.Itoa(sessions)}, nil
	})
	return m
}

// IsRemote implements target.Target.
func (m *Machine) IsRemote() bool { return m.Remote }

// StartKeeper implements target.Target.
func (m *Machine) StartKeeper(context.Context) (client.Conn, error) {
	m.Keeper = fakekeeper.Start(wire.Greeting{Protocol: wire.Protocol}, m.serve)
	return m.Keeper, nil
}

func (m *Machine) serve(k *fakekeeper.Keeper, request wire.Request) {
	m.mu.Lock()
	m.methods, m.now = append(m.methods, request.Method), m.now+1000
	reply := wire.Reply{Time: m.now}
	m.mu.Unlock()
	if m.Handlers[request.Method] != nil {
		var err error
		if reply.Answer, err = m.Handlers.Handle(request); err != nil {
			reply.Error = &wire.Error{Message: err.Error()}
		}
	}
	if request.Method == string(wire.Flush) {
		k.Watermark(reply.Time)
	}
	k.Reply(request, reply)
}

// TakeMethods lists the methods of the requests since it was last called.
func (m *Machine) TakeMethods() (methods []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	methods, m.methods = m.methods, nil
	return methods
}

// Start implements target.Target.
func (m *Machine) Start(_ context.Context, spec launch.Spec, scope string) (target.Gate, error) {
	p := &Program{identity: target.Identity{PID: 10, Argv: spec.Argv, Scope: scope}, done: make(chan struct{})}
	m.Programs = append(m.Programs, p)
	return p, nil
}

// Program is a launch that runs until it is stopped.
type Program struct {
	// Released says that it was let through its gate.
	Released bool

	identity target.Identity
	done     chan struct{}
}

// Identity implements target.Program.
func (p *Program) Identity() target.Identity { return p.identity }

// Done implements target.Program.
func (p *Program) Done() <-chan struct{} { return p.done }

// ExitCode implements target.Program.
func (*Program) ExitCode() (int, bool) { return 0, false }

// Abandon implements target.Gate.
func (p *Program) Abandon() { close(p.done) }

// Release implements target.Gate.
func (p *Program) Release() error {
	p.Released = true
	return nil
}

// Stop implements target.Program.
func (p *Program) Stop(time.Duration, []int32) error {
	close(p.done)
	return nil
}

// Process describes a living process with one thread.
func Process(pid int32) procfs.Description {
	return procfs.Description{Status: procfs.Status{PID: pid}, Threads: []procfs.Thread{{TID: pid}}}
}
