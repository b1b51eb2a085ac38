package interp

import (
	"context"
	"fmt"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"probesh/builtins"
	"probesh/internal/base/memory"
	"probesh/internal/ui/render"
)

// withinMemory returns a context that ends if the script outgrows its memory.
// A script that is inside one long call of Starlark's own does not notice that,
// so if it is not done soon after, all of probesh is told to end.
func (in *Interpreter) withinMemory(parent context.Context) (ctx context.Context, done func()) {
	const patience = 2 * time.Second
	ctx, cancel := context.WithCancelCause(parent)
	running, done := context.WithCancel(context.Background())
	go func() {
		defer cancel(nil)
		if !memory.AwaitExcess(running, in.memoryLimit) {
			return
		}
		problem := fmt.Errorf("the script holds more than %s, which is most of this machine's memory; "+
			"keep less in its lists and dicts, or read the trace in pieces", render.Bytes(in.memoryLimit))
		cancel(problem)
		select {
		case <-running.Done():
		case <-time.After(patience):
			in.host.Interrupts.Stop(problem)
		}
	}()
	return ctx, done
}

// parse is Starlark's parser, with guards against code that would crash the
// compiler or exhaust memory in a single step.
func parse(options *syntax.FileOptions, name, text string) (*syntax.File, error) {
	// The parser limits nested brackets, but not a chain such as 1 + 1 + 1.
	const deepest = 50_000
	file, err := options.Parse(name, text, 0)
	if err != nil {
		return nil, err
	}
	depth := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		switch {
		case node == nil:
			depth--
			return true
		case err != nil:
			return false
		case depth == deepest:
			err = syntax.Error{Pos: positionOf(node, file), Msg: "the expression is too long; split it into statements"}
			return false
		}
		depth++
		guardRepetition(node)
		return true
	})
	return file, err
}

// positionOf is where node starts, or near it. Node.Span would follow a long chain to its end.
func positionOf(node syntax.Node, file *syntax.File) syntax.Position {
	switch node := node.(type) {
	case *syntax.BinaryExpr:
		return node.OpPos
	case *syntax.CallExpr:
		return node.Lparen
	case *syntax.DotExpr:
		return node.Dot
	case *syntax.IndexExpr:
		return node.Lbrack
	}
	return syntax.MakePosition(&file.Path, 1, 1)
}

// repeatsName is a builtin that only rewritten code can name.
const repeatsName = "<repeats>"

// guardRepetition rewrites [x] * n so that n is checked before the list is made.
func guardRepetition(node syntax.Node) {
	product, ok := node.(*syntax.BinaryExpr)
	if !ok || product.Op != syntax.STAR {
		return
	}
	if _, isList := product.X.(*syntax.ListExpr); isList {
		product.Y = checkedCount(product.Y, product.OpPos)
	} else if _, isList := product.Y.(*syntax.ListExpr); isList {
		product.X = checkedCount(product.X, product.OpPos)
	}
}

func checkedCount(count syntax.Expr, at syntax.Position) syntax.Expr {
	check := &syntax.Ident{NamePos: at, Name: repeatsName}
	return &syntax.CallExpr{Fn: check, Lparen: at, Args: []syntax.Expr{count}, Rparen: at}
}

func checkRepeats(
	_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple,
) (starlark.Value, error) {
	var count int
	if starlark.AsInt(args[0], &count) != nil {
		return args[0], nil //nolint:nilerr // The multiplication says what is wrong with it.
	}
	return args[0], builtins.CheckLength(count)
}
