package fetch

import (
	"fmt"

	"probesh/internal/probe"
)

// Op is what one step of an expression does.
type Op uint8

// The steps. The first five begin an expression, and the others apply to Of.
const (
	Name      Op = iota // a variable
	Argument            // argN
	Param               // $paramN
	Result              // $retN
	Verbatim            // text of the kernel's, such as %di or $stack0
	Member              // Of.Text, or Of->Text
	Index               // Of[Number], or Of[By]
	Bytes               // Of[:Number], or Of[:By]
	Length              // len(Of)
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
	By     *Request // what is between brackets, unless that is a number
}

// Request is an expression with the type that it is to be read as.
type Request struct {
	*Expr
	Type *probe.Type // nil if none was given
}

// Roots returns the steps that the expression, and those between its brackets, begin with.
func (e *Expr) Roots() (roots []*Expr) {
	for ; e.Of != nil; e = e.Of {
		if e.By != nil {
			roots = append(roots, e.By.Roots()...)
		}
	}
	return append(roots, e)
}

func (e *Expr) String() string {
	switch e.Op {
	case Argument:
		return fmt.Sprintf("arg%d", e.Number)
	case Param:
		return fmt.Sprintf("$param%d", e.Number)
	case Result:
		if e.Number == 0 {
			return "$ret"
		}
		return fmt.Sprintf("$ret%d", e.Number)
	case Length:
		return fmt.Sprintf("len(%s)", e.Of)
	case Bytes:
		return fmt.Sprintf("%s[:%s]", e.Of.Tight(), e.bracketed())
	case Member:
		if e.Arrow {
			return e.Of.Tight() + "->" + e.Text
		}
		return e.Of.Tight() + "." + e.Text
	case Index:
		return fmt.Sprintf("%s[%s]", e.Of.Tight(), e.bracketed())
	case Deref:
		return "*" + e.Of.String()
	case AddressOf:
		return "&" + e.Of.String()
	case Offset:
		return fmt.Sprintf("%+d(%s)", e.Number, e.Of)
	}
	return e.Text
}

func (e *Expr) bracketed() string {
	if e.By != nil {
		return e.By.String()
	}
	return fmt.Sprint(e.Number)
}

// Tight returns the expression in a form that a member or an index can follow.
func (e *Expr) Tight() string {
	if e.Op == Deref || e.Op == AddressOf || e.Op == Verbatim {
		return "(" + e.String() + ")"
	}
	return e.String()
}
