package fetch

import (
	"fmt"

	"probesh/internal/probe"
)

// Op is what one step of an expression does.
type Op uint8

// The steps. The first four begin an expression, and the others apply to Of.
const (
	Name      Op = iota // a variable
	Argument            // argN
	Param               // $paramN
	Verbatim            // text of the kernel's, such as %di or $stack0
	Member              // Of.Text, or Of->Text
	Index               // Of[Number]
	Deref               // *Of
	AddressOf           // &Of
	Offset              // +Number(Of)
)

// Expr is a parsed expression.
type Expr struct {
	Op     Op
	Text   string
	Number int64
	Arrow  bool // a Member that was written with ->
	Of     *Expr
}

// Request is an expression with the type that it is to be read as.
type Request struct {
	*Expr
	Type *probe.Type // nil if none was given
}

// Root returns the step that the expression begins with.
func (e *Expr) Root() *Expr {
	for e.Of != nil {
		e = e.Of
	}
	return e
}

func (e *Expr) String() string {
	switch e.Op {
	case Argument:
		return fmt.Sprintf("arg%d", e.Number)
	case Param:
		return fmt.Sprintf("$param%d", e.Number)
	case Member:
		if e.Arrow {
			return e.Of.Tight() + "->" + e.Text
		}
		return e.Of.Tight() + "." + e.Text
	case Index:
		return fmt.Sprintf("%s[%d]", e.Of.Tight(), e.Number)
	case Deref:
		return "*" + e.Of.String()
	case AddressOf:
		return "&" + e.Of.String()
	case Offset:
		return fmt.Sprintf("%+d(%s)", e.Number, e.Of)
	}
	return e.Text
}

// Tight returns the expression in a form that a member or an index can follow.
func (e *Expr) Tight() string {
	if e.Op == Deref || e.Op == AddressOf || e.Op == Verbatim {
		return "(" + e.String() + ")"
	}
	return e.String()
}
