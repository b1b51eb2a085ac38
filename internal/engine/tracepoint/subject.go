// Package tracepoint is the kernel's own events as something to arm.
package tracepoint

import (
	"errors"
	"fmt"

	"probesh/internal/engine"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe/plan"
)

// Subject is a tracepoint, as an engine.Subject.
type Subject struct {
	tracefs.Event
	// Fields are those to record. None stands for all.
	Fields []string
}

// Of returns the tracepoint that a probe is on, or nil.
func Of(p *engine.Probe) *Subject {
	subject, _ := p.Subject.(*Subject)
	return subject
}

func (s *Subject) String() string { return s.Group + ":" + s.Name }

// Names implements engine.Subject.
func (s *Subject) Names() []string { return []string{s.Name, s.String()} }

// Literal implements engine.Subject.
func (s *Subject) Literal() string { return fmt.Sprintf("tracepoint(%q)", s) }

// Prepare implements engine.Subject.
func (s *Subject) Prepare(p *engine.Probe, options plan.Options) error {
	switch {
	case options.Return || options.Retval || len(options.RetArgs) > 0:
		return errors.New("a tracepoint is a point in time, with no return; arm it without ret= and retval=")
	case options.Stack:
		return errors.New("stacks are recorded only at probes in a program's code; arm the tracepoint without stack=")
	}
	own := &Subject{Event: s.Event}
	for _, arg := range options.Args {
		p.Info.Labels = append(p.Info.Labels, arg.Label)
		own.Fields = append(own.Fields, arg.Expr)
	}
	p.Subject, p.Info.Function = own, s.String()
	return nil
}
