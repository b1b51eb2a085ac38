package interp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"probesh/scripts"
)

// Starlark binds a function to the globals of the piece of code that defined
// it, so at a prompt it would never see a later assignment. Predeclared names,
// though, are looked up in a map at each use. A Namespace therefore keeps its
// variables in that map, and rewrites code to match: a read of x becomes one of
// the predeclared "$x", and an assignment to x becomes one to the field "$.x".
const aliasPrefix = "$"

// promptPrefix starts the name of each source that was typed at the prompt.
const promptPrefix = "<input "

// Typed returns the source for the nth piece of code typed at the prompt.
func Typed(n int, text string) scripts.Source {
	return scripts.Source{Name: fmt.Sprintf("%s%d>", promptPrefix, n), Text: text}
}

// isOneTypedLine reports whether pointing into source would add nothing.
func isOneTypedLine(source scripts.Source) bool {
	return strings.HasPrefix(source.Name, promptPrefix) && !strings.Contains(strings.TrimSpace(source.Text), "\n")
}

// Namespace is a set of globals that many pieces of code share.
type Namespace struct {
	interpreter *Interpreter
	aliases     starlark.StringDict
}

// NewNamespace returns a namespace that holds the builtins.
func (in *Interpreter) NewNamespace() *Namespace {
	n := &Namespace{in, starlark.StringDict{}}
	for _, names := range []starlark.StringDict{starlark.Universe, in.predeclared} {
		for name, value := range names {
			n.Set(name, value)
		}
	}
	n.aliases[aliasPrefix] = fields{n}
	return n
}

// Get returns the value of a variable or a builtin, or nil.
func (n *Namespace) Get(name string) starlark.Value { return n.aliases[aliasPrefix+name] }

// Set assigns to a variable.
func (n *Namespace) Set(name string, value starlark.Value) { n.aliases[aliasPrefix+name] = value }

// Names lists the variables and builtins, in order.
func (n *Namespace) Names() []string {
	var names []string
	for _, alias := range slices.Sorted(maps.Keys(n.aliases)) {
		if alias != aliasPrefix && alias != aliasPrefix+repeatsName {
			names = append(names, strings.TrimPrefix(alias, aliasPrefix))
		}
	}
	return names
}

// Run runs source, and returns its value if it is one expression, or else
// None. If ctx is cancelled, it returns the cause.
func (n *Namespace) Run(ctx context.Context, source scripts.Source) (starlark.Value, error) {
	var value starlark.Value = starlark.None
	err := n.interpreter.guard(ctx, n.Names, func(thread *starlark.Thread) error {
		defer n.interpreter.enter(source)()
		file, err := parseShared(source)
		if err != nil {
			return err
		}
		if len(file.Stmts) == 1 {
			if statement, ok := file.Stmts[0].(*syntax.ExprStmt); ok {
				value, err = starlark.EvalExprOptions(file.Options, thread, statement.X, n.aliases)
				return err
			}
		}
		program, err := starlark.FileProgram(file, func(string) bool { return true })
		if err == nil {
			_, err = program.Init(thread, n.aliases)
		}
		return err
	})
	return value, err
}

// parseShared parses source, and rewrites it to use a Namespace.
func parseShared(source scripts.Source) (*syntax.File, error) {
	// Resolving changes a tree for good, so it takes one to learn which names
	// are global, and another to rewrite.
	var trees [2]*syntax.File
	var idents [2][]*syntax.Ident
	for i := range trees {
		options := scripts.Dialect()
		options.LoadBindsGlobally = true
		tree, err := parse(options, source.Name, source.Text)
		if err != nil {
			return nil, err
		}
		trees[i], idents[i] = tree, Identifiers(tree)
	}
	if err := resolve.File(trees[0], func(string) bool { return true }, starlark.Universe.Has); err != nil {
		return nil, err
	}
	for i, resolved := range idents[0] {
		binding, ok := resolved.Binding.(*resolve.Binding)
		if ok && (binding.Scope == resolve.Global || binding.Scope == resolve.Predeclared) {
			idents[1][i].Name = aliasPrefix + resolved.Name
		}
	}
	trees[1].Stmts = shareAssignments(trees[1].Stmts)
	return trees[1], nil
}

// Identifiers lists the identifiers in a syntax tree.
func Identifiers(root syntax.Node) []*syntax.Ident {
	var idents []*syntax.Ident
	syntax.Walk(root, func(node syntax.Node) bool {
		if ident, ok := node.(*syntax.Ident); ok {
			idents = append(idents, ident)
		}
		return true
	})
	return idents
}

// shareAssignments rewrites the statements that bind a global.
func shareAssignments(statements []syntax.Stmt) []syntax.Stmt {
	var shared []syntax.Stmt
	for _, statement := range statements {
		var bound []*syntax.Ident // by a statement that can only bind a plain name
		switch s := statement.(type) {
		case *syntax.AssignStmt:
			s.LHS = shareTarget(s.LHS)
		case *syntax.ForStmt:
			s.Vars, s.Body = shareTarget(s.Vars), shareAssignments(s.Body)
		case *syntax.WhileStmt:
			s.Body = shareAssignments(s.Body)
		case *syntax.IfStmt:
			s.True, s.False = shareAssignments(s.True), shareAssignments(s.False)
		case *syntax.DefStmt:
			bound = []*syntax.Ident{s.Name}
		case *syntax.LoadStmt:
			bound = s.To
		}
		shared = append(shared, statement)
		for _, ident := range bound {
			ident.Name = strings.TrimPrefix(ident.Name, aliasPrefix)
			read := &syntax.Ident{NamePos: ident.NamePos, Name: ident.Name}
			shared = append(shared, &syntax.AssignStmt{OpPos: ident.NamePos, Op: syntax.EQ, LHS: shareTarget(ident), RHS: read})
		}
	}
	return shared
}

func shareTarget(target syntax.Expr) syntax.Expr {
	var parts []syntax.Expr
	switch t := target.(type) {
	case *syntax.Ident:
		at := t.NamePos
		field := &syntax.Ident{NamePos: at, Name: strings.TrimPrefix(t.Name, aliasPrefix)}
		return &syntax.DotExpr{X: &syntax.Ident{NamePos: at, Name: aliasPrefix}, Dot: at, NamePos: at, Name: field}
	case *syntax.ParenExpr:
		t.X = shareTarget(t.X)
	case *syntax.TupleExpr:
		parts = t.List
	case *syntax.ListExpr:
		parts = t.List
	}
	for i := range parts {
		parts[i] = shareTarget(parts[i])
	}
	return target
}

// fields shows a Namespace to rewritten code as a value with assignable fields.
type fields struct{ namespace *Namespace }

func (f fields) String() string        { return f.Type() }
func (f fields) Type() string          { return "globals" }
func (f fields) Freeze()               {}
func (f fields) Truth() starlark.Bool  { return true }
func (f fields) Hash() (uint32, error) { return 0, nil }
func (f fields) AttrNames() []string   { return f.namespace.Names() }

func (f fields) Attr(name string) (starlark.Value, error) {
	if value := f.namespace.Get(name); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("undefined: %s", name)
}

func (f fields) SetField(name string, value starlark.Value) error {
	f.namespace.Set(name, value)
	return nil
}
