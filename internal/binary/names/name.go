// Package names turns linker symbols into the names that people read, and
// matches what people type against them. It knows C, C++, Rust and Go, and
// nothing of files.
package names

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Language is the naming scheme of a symbol.
type Language uint8

// The naming schemes. C stands for any name that is not mangled.
const (
	C Language = iota
	CXX
	Rust
	Go
)

// Limits that keep a corrupt name from exhausting the stack or the heap.
const (
	maxMangled       = 1 << 16
	maxDemangledLog2 = 20
)

// Name is a linker symbol, taken apart.
type Name struct {
	// Symbol is the linker's name without a version, and Base is that without
	// the suffixes that compilers add.
	Symbol, Base string
	// Text is Base as nm -C prints it.
	Text     string
	Language Language
	Path     Path
	Suffixes
	// Forwarder marks code that may do no more than pass the call to another
	// entry of its function: a thunk, or a constructor or destructor variant.
	Forwarder bool
	// Thunk marks code that adjusts `this` for a virtual function.
	Thunk bool

	textIsFull bool // which spares Full the rendering, for most names
}

// Parse takes apart the name of a symbol that Go's linker did not write.
func Parse(symbol string) *Name {
	n := &Name{Symbol: symbol}
	n.Base, n.Suffixes = splitSuffixes(symbol)
	if !Mangled(n.Base) || !n.demangle() {
		n.Language, n.Text, n.Path = C, n.Base, Path{{Base: n.Base}}
	}
	return n
}

// Mangled reports whether a symbol looks like a C++ or Rust one.
func Mangled(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
}

func (n *Name) demangle() (ok bool) {
	defer func() { ok = recover() == nil && ok }() // a name that breaks the demangler stays as it is
	if len(n.Base) > maxMangled {
		return false
	}
	limit := demangle.MaxLength(maxDemangledLog2)
	if strings.HasPrefix(n.Base, "_R") || hasRustHash(n.Base) {
		text, err := demangle.ToString(n.Base, limit)
		n.Language, n.Text, n.Path = Rust, text, parsePath(text)
		return err == nil && len(n.Path) > 0
	}
	tree, err := demangle.ToAST(n.Base)
	if err != nil {
		return false
	}
	n.Language, n.Text = CXX, demangle.ASTToString(tree, limit)
	n.setPath(tree, limit)
	return len(n.Path) > 0
}

// setPath finds the function's own name in a C++ symbol.
func (n *Name) setPath(tree demangle.AST, limit demangle.Option) {
	switch node := tree.(type) {
	case *demangle.Clone:
		// An unknown suffix, such as a coroutine's or OpenMP's, is a function of its own.
		n.setPath(node.Base, limit)
		n.Path = append(n.Path, Component{Base: "{" + node.Suffix + "}"})
	case *demangle.Special:
		if !strings.HasSuffix(node.Prefix, "thunk to ") {
			n.Path = Path{{Base: n.Text}}
			return
		}
		n.setPath(node.Val, limit)
		n.Thunk, n.Forwarder = true, true
	default:
		text := n.Text
		if dropReturnType(tree) || n.Base[2] == 'T' || strings.Contains(n.Base, ".") {
			text = demangle.ASTToString(tree, limit)
		}
		n.Path, n.textIsFull = parsePath(text), text == n.Text && !strings.Contains(text, "[abi:")
		n.Forwarder = isStructor(tree)
	}
}

// isStructor reports whether a symbol is a constructor or a destructor. Its text
// cannot tell: a function may have the name of its namespace.
func isStructor(tree demangle.AST) bool {
	switch node := tree.(type) {
	case *demangle.Constructor, *demangle.Destructor:
		return true
	case *demangle.Typed:
		return isStructor(node.Name)
	case *demangle.Qualified:
		return isStructor(node.Name)
	case *demangle.Template:
		return isStructor(node.Name)
	case *demangle.TaggedName:
		return isStructor(node.Name)
	case *demangle.Constraint:
		return isStructor(node.Name)
	}
	return false
}

// dropReturnType removes the return type that a template's symbol carries. It
// can wrap around the name, as a function pointer's does.
func dropReturnType(tree demangle.AST) bool {
	switch node := tree.(type) {
	case *demangle.Typed:
		return dropReturnType(node.Type)
	case *demangle.MethodWithQualifiers:
		return dropReturnType(node.Method)
	case *demangle.FunctionType:
		had := node.Return != nil
		node.Return = nil
		return had
	}
	return false
}

// hasRustHash recognises Rust's legacy mangling: C++'s, ending in a hash.
func hasRustHash(symbol string) bool {
	const tail = len("17h0123456789abcdefE")
	if len(symbol) <= tail || !strings.HasSuffix(symbol, "E") {
		return false
	}
	hash, ok := strings.CutPrefix(symbol[len(symbol)-tail:len(symbol)-1], "17")
	return ok && isRustHash(hash)
}

func isRustHash(word string) bool {
	return len(word) == 17 && word[0] == 'h' && strings.Trim(word[1:], "0123456789abcdef") == ""
}

// Nested returns the name of a C function that is defined inside others, which
// only debug information can tell.
func (n *Name) Nested(qualified string) *Name {
	nested := *n
	nested.Text, nested.Path = qualified, parsePath(qualified)
	return &nested
}

// FileScoped reports whether unrelated functions in other source files may
// have the same name, given that the symbol is local.
func (n *Name) FileScoped() bool {
	switch n.Language {
	case C:
		return true
	case CXX:
		return slices.ContainsFunc(n.Path, func(c Component) bool {
			// An L before a name marks internal linkage.
			return c.Base == anonymousNamespace || strings.Contains(n.Base, "L"+strconv.Itoa(len(c.Base))+c.Base)
		})
	default:
		return false
	}
}

// Short returns the qualified name, without a signature.
func (n *Name) Short() string { return n.render(keepArgs, false) }

// Generic is Short without template or type arguments.
func (n *Name) Generic() string { return n.render(dropArgs, false) }

// Full returns the qualified name with its signature.
func (n *Name) Full() string {
	if n.textIsFull {
		return n.Text
	}
	return n.render(keepArgs, true)
}

// AllInstances is Full, spelled to stand for every instance of the template.
func (n *Name) AllInstances() string {
	if n.Language == Rust {
		return n.Generic()
	}
	return n.render(elideArgs, true)
}

func (n *Name) render(args argStyle, signature bool) string {
	switch {
	case n.Language == Go:
		return renderGo(n.Text, args)
	case n.Language == Rust && (args == keepArgs || hasRustHash(n.Base)):
		// A legacy name spells its generics as the source does.
		return n.Text
	}
	return n.Path.render(args, signature)
}

// Params returns the parameter types in a C++ signature, and whether the name
// has one. The object that a method is called on is not among them.
func (n *Name) Params() ([]string, bool) {
	list := n.Path.leaf().Params
	if n.Language != CXX || list == "" {
		return nil, false
	}
	return splitList(list), true
}

// Owner returns the class or namespace that holds the function, as a name.
func (n *Name) Owner() string { return n.Path[:len(n.Path)-1].render(keepArgs, false) }

// SurelyMethod reports whether the name alone shows that the function takes `this`.
func (n *Name) SurelyMethod() bool {
	return n.Language == CXX && (n.Forwarder || n.Path.leaf().Qualifiers != "" || n.Path.leaf().Base == "operator()")
}

// Deleting reports whether this is the variant of a destructor that also frees the object.
func (n *Name) Deleting() bool { return n.Forwarder && strings.HasSuffix(n.Base, "D0Ev") }
