package session

import (
	"fmt"
	"slices"
	"time"

	"probesh/internal/target"
	"probesh/internal/ui/render"
)

// announceAfter is how long descendants may outlive their program before the user
// is told of them. Most that are just exiting take less.
const announceAfter = 200 * time.Millisecond

// family is a program that is done only when its descendants are.
type family struct {
	target.Program
	done chan struct{}
}

func (f family) Done() <-chan struct{} { return f.done }

// Family returns a Process that runs until this one and its traced descendants have
// ended, as when a program goes into the background.
func (p *Process) Family() *Process {
	if p.family == nil {
		whole := family{p.program, make(chan struct{})}
		p.family = &Process{Identity: p.Identity, program: whole, session: p.session, attached: p.attached}
		p.family.family = p.family
		go func() {
			defer close(whole.done)
			<-p.Done()
			p.awaitDescendants()
		}()
	}
	return p.family
}

// awaitDescendants waits for one at a time, and then looks again, since it may have left children.
func (p *Process) awaitDescendants() {
	ended := []int32{p.PID}
	announce := time.After(announceAfter)
	for {
		descendants := p.descendants()
		// A pid that is listed no more may be used again.
		ended = slices.DeleteFunc(ended, func(pid int32) bool { return !slices.Contains(descendants, pid) })
		living := slices.DeleteFunc(descendants, func(pid int32) bool { return slices.Contains(ended, pid) })
		if len(living) == 0 {
			return
		}
		ended = append(ended, living[0])
		program, err := p.session.Target.Watch(p.session.life, living[0])
		if err != nil {
			continue // it has just ended
		}
		select {
		case <-program.Done():
		case <-announce:
			p.announceWait(program.Identity(), len(living)-1)
			<-program.Done()
		}
	}
}

func (p *Process) descendants() []int32 {
	s := p.session
	defer s.lock.hold()()
	families, err := s.engine.PollFamilies(s.life)
	if err != nil {
		return nil // without a keeper, there is nothing more to trace
	}
	return families[p.PID]
}

func (p *Process) announceWait(first target.Identity, others int) {
	awaited := fmt.Sprintf("%s (pid %d)", first.Argv[0], first.PID)
	if others > 0 {
		awaited += " and " + render.Plural(others, "other")
	}
	p.session.Console.Warn("background", "%s has exited, and left %s running; "+
		"tracing goes on until the last of those ends, or until Ctrl-C or --seconds", p.Argv[0], awaited)
}
