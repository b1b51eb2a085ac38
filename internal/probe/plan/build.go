// Package plan turns a symbol, and what is to be recorded of it, into the sites
// and fetches of a probe.
package plan

import (
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// Arg is one value to record at each entry, or at each return.
type Arg struct {
	Label string
	// Expr is an expression, $params or $vars.
	Expr string
	// Param stands in for an empty Expr, as an index in the symbol's Params.
	// It is otherwise -1.
	Param int
}

// Options say what a probe records.
type Options struct {
	Return bool
	Args   []Arg
	// RetArgs are read as a call returns, and imply Return.
	RetArgs []Arg
	// Retval records the result, typed by the debug information unless
	// RetvalType names a type. Either implies Return.
	Retval     bool
	RetvalType string
	// Stack records the stack at each entry.
	Stack bool
	// CallerOnly records of it only the direct caller.
	CallerOnly bool
	// CannotAdd says that the engine can add only a constant to a register.
	CannotAdd bool
	// KernelReturns asks for the kernel's return probe where the function's own returns
	// do not serve. That replaces a return address, which some programs do not survive.
	KernelReturns bool
	// ResultOnly lets a call end as soon as its result is known, so that its span may be too short.
	ResultOnly bool

	// exact keeps an entry at the first instruction that can be probed.
	exact bool
}

func (o *Options) wantsRetval() bool { return o.Retval || o.RetvalType != "" }

// Build plans a probe on sym. It loads debug information only for a value that
// is asked for by name, or a result without a type.
func Build(sym *symbols.Symbol, options Options) (_ *probe.Plan, err error) {
	defer sym.Binary.File.Guard(&err)()
	plan := &probe.Plan{Arch: sym.Binary.File.Arch}
	plan.Returns = options.Return || options.wantsRetval() || len(options.RetArgs) > 0
	if options.Stack {
		plan.Stack = probe.WholeStack
	}
	if sym.End != nil && plan.Returns {
		return buildPair(sym, options)
	}
	if err := checkCallSite(sym, options); err != nil {
		return nil, err
	}
	plan.CallSite = sym.Call != nil && !sym.Call.IsTail()
	values, err := newTable(sym, options)
	if err != nil {
		return nil, err
	}
	starts, err := values.layOut(plan)
	if err != nil {
		return nil, err
	}
	if err := placeSites(plan, sym, starts, options); err != nil {
		return nil, err
	}
	values.addToSites(plan, starts)
	moveToEmulated(plan, sym, options)
	noteRuns(plan.Sites, sym.Binary)
	recordCallee(plan, sym, options)
	nameGoroutines(plan, sym)
	doubtSemaphores(plan, sym)
	if options.Stack && options.CallerOnly {
		findCallers(plan, sym)
	}
	return plan, nil
}
