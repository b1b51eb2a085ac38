package agent

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"probesh/internal/target"
	"probesh/internal/target/link"
)

// stopGrace is how long programs get to act on SIGTERM once the link is lost.
const stopGrace = 2 * time.Second

var errNoProgram = errors.New("the agent has no such program")

// programs are those that were started or watched, by the workstation's handles.
type programs struct {
	mu       sync.Mutex
	byHandle map[link.Handle]target.Program
}

func (p *programs) add(handle link.Handle, program target.Program) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byHandle == nil {
		p.byHandle = map[link.Handle]target.Program{}
	}
	p.byHandle[handle] = program
}

func (p *programs) get(handle link.Handle) target.Program {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byHandle[handle]
}

func (p *programs) launched() (gates []target.Gate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, program := range p.byHandle {
		if gate, ok := program.(target.Gate); ok {
			gates = append(gates, gate)
		}
	}
	return gates
}

func (a *agent) servePrograms(h link.Handlers) {
	link.Start.Answer(h, func(ctx context.Context, r link.StartRequest) (target.Identity, error) {
		gate, err := a.machine.Start(ctx, r.Spec, r.ScopePrefix)
		if err != nil {
			return target.Identity{}, err
		}
		return a.follow(r.Handle, gate), nil
	})
	link.Watch.Answer(h, func(ctx context.Context, r link.WatchRequest) (target.Identity, error) {
		program, err := a.machine.Watch(ctx, r.PID)
		if err != nil {
			return target.Identity{}, err
		}
		return a.follow(r.Handle, program), nil
	})
	link.Release.Answer(h, func(_ context.Context, handle link.Handle) (link.None, error) {
		gate, ok := a.programs.get(handle).(target.Gate)
		if !ok {
			return false, errNoProgram
		}
		return true, gate.Release()
	})
	link.Abandon.Answer(h, func(_ context.Context, handle link.Handle) (link.None, error) {
		if gate, ok := a.programs.get(handle).(target.Gate); ok {
			gate.Abandon()
		}
		return true, nil
	})
	link.Stop.Answer(h, a.stop)
	link.Run.Stream(h, a.run)
}

// follow remembers a program, and tells the workstation when it ends.
func (a *agent) follow(handle link.Handle, program target.Program) target.Identity {
	a.programs.add(handle, program)
	go func() {
		<-program.Done()
		code, known := program.ExitCode()
		a.streams.announce(link.Notice{Ended: handle, Code: code, CodeKnown: known})
	}()
	return program.Identity()
}

func (a *agent) stop(_ context.Context, r link.StopRequest) (link.None, error) {
	program := a.programs.get(r.Handle)
	if program == nil {
		return false, errNoProgram
	}
	return true, program.Stop(r.Timeout, r.Family)
}

// run sends what the program wrote as answers, and its status as a notice.
func (a *agent) run(ctx context.Context, r link.StartRequest, send func(link.Output) error) error {
	result, err := a.machine.Run(ctx, r.Spec)
	if err != nil {
		return err
	}
	a.streams.announce(link.Notice{Ended: r.Handle, Code: result.ExitCode, CodeKnown: true})
	stdout := func(chunk []byte) error { return send(link.Output{Stdout: chunk}) }
	if err := sendChunks(strings.NewReader(result.Stdout), stdout); err != nil {
		return err
	}
	stderr := func(chunk []byte) error { return send(link.Output{Stderr: chunk}) }
	return sendChunks(strings.NewReader(result.Stderr), stderr)
}

// stopAll ends all that was launched, in a scope or not, as nobody is left to do so.
func (a *agent) stopAll() {
	var stopping sync.WaitGroup
	for _, gate := range a.programs.launched() {
		stopping.Go(func() {
			if name := gate.Identity().Scope; name != "" {
				_, _ = a.machine.StopScopes(context.Background(), name, stopGrace)
			}
			_ = gate.Stop(stopGrace, nil)
		})
	}
	stopping.Wait()
}
