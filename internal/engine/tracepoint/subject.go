// Package tracepoint is the source of the kernel's own events under BPF, and what ftrace needs
// to know of them too.
package tracepoint

import (
	"errors"
	"fmt"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/engine"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
)

// Subject is a tracepoint, as an engine.Subject.
type Subject struct {
	tracefs.Event
	// Format is the layout of its records. It is empty in a probe that was resumed.
	Format tracefs.Format
	// Fields are those that a probe records.
	Fields []string
	// Stack says that it records the user's stack too.
	Stack bool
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
	case options.CallerOnly:
		return errors.New("a tracepoint has no direct caller in the program; use stack=True")
	case len(s.Format.Fields) == 0:
		return fmt.Errorf("it is the target of a resumed probe; arm %s instead", s.Literal())
	}
	own := &Subject{Event: s.Event, Format: s.Format, Stack: options.Stack}
	for _, arg := range options.Args {
		if _, ok := s.Format.Field(arg.Expr); !ok {
			known := s.ownFields()
			return fmt.Errorf("it has no field %q, only %s%s",
				arg.Expr, strings.Join(known, ", "), suggest.Hint(arg.Expr, known))
		}
		p.Info.Labels, own.Fields = append(p.Info.Labels, arg.Label), append(own.Fields, arg.Expr)
	}
	if len(options.Args) == 0 {
		p.Info.Labels, own.Fields = s.ownFields(), s.ownFields()
	}
	p.Subject, p.Info.Function = own, s.String()
	return nil
}

// ownFields leaves out the fields that every record has.
func (s *Subject) ownFields() (names []string) {
	for _, field := range s.Format.Fields {
		if !isCommon(field) {
			names = append(names, field.Name)
		}
	}
	return names
}

func isCommon(field tracefs.Field) bool { return strings.HasPrefix(field.Name, "common_") }

// TypesOf implements probe.Typed.
func (s *Subject) TypesOf(subject probe.Subject) []probe.Type {
	field, ok := s.fieldOf(subject)
	if !ok {
		return nil
	}
	return []probe.Type{TypeOf(field)}
}

func (s *Subject) fieldOf(subject probe.Subject) (tracefs.Field, bool) {
	if subject.Source == probe.Argument {
		return s.Format.Field(s.Fields[subject.Index])
	}
	return s.Format.Field(subject.Name)
}

// TypeOf gives the type of a field, or of its elements.
func TypeOf(field tracefs.Field) probe.Type {
	t := probe.Type{Size: field.Size / max(1, field.Count)}
	switch {
	case field.Storage == tracefs.Array && strings.TrimPrefix(field.Type, "const ") == "char":
		return probe.Type{Kind: probe.String, Size: field.Size}
	case field.Storage != tracefs.Scalar && strings.TrimPrefix(field.Type, "const ") == "char":
		return probe.Type{Kind: probe.String}
	case field.Type == "bool":
		t.Kind = probe.Bool
	case strings.Contains(field.Type, "*"):
		t.Kind = probe.Pointer
	case field.Signed:
		t.Kind = probe.Signed
	}
	return t
}
