package builtins

import (
	"fmt"
	"hash/maphash"
	"slices"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Class declares a Starlark type whose values each wrap a T:
//
//	func probeClass() *Class[*Probe] {
//		return declare("Probe", func() Class[*Probe] { return Class[*Probe]{...} })
//	}
type Class[T any] struct {
	Doc     string
	Attrs   []Attr[T]
	Methods []Method[T]

	// String is the value on one line, for str() and inside a list.
	String func(T) string
	// Show, if set, prints the value at the prompt in place of String.
	Show func(T, *Screen)
	// Columns and Row, if set, make a sequence of the values print as a table.
	Columns []string
	Row     func(T) []string
	// Key, if set, returns something comparable that decides == and lets the
	// value be a dict key. Without it, a value equals only itself.
	Key func(T) any

	name string
}

// Attr declares an attribute.
type Attr[T any] struct {
	Name, Doc string
	Get       func(T) starlark.Value
	// Try, in place of Get, is for an attribute that can fail.
	Try func(T) (starlark.Value, error)
	// Link marks an attribute that leads to values that lead back to this one,
	// which JSON must therefore leave out.
	Link bool
}

// Method declares a method.
type Method[T any] struct {
	Name string
	Help
	Fn func(T, *Call) (starlark.Value, error)
}

// classes holds each *Class by name. Classes are made on first use, and not
// as variables, because their methods refer to one another in cycles.
var classes sync.Map

// declare returns the class of that name, which build makes the first time.
func declare[T any](name string, build func() Class[T]) *Class[T] {
	class, ok := classes.Load(name)
	if !ok {
		built := build()
		built.name = name
		class, _ = classes.LoadOrStore(name, &built)
	}
	return class.(*Class[T])
}

// New wraps v as a Starlark value.
func (c *Class[T]) New(v T) starlark.Value { return &object[T]{c, v} }

// List wraps each of values, in a list.
func (c *Class[T]) List(values []T) *starlark.List { return listOf(values, c.New) }

// From returns what v wraps, if v is of this class.
func (c *Class[T]) From(v starlark.Value) (T, bool) {
	if o, ok := v.(*object[T]); ok && o.class == c {
		return o.value, true
	}
	var none T
	return none, false
}

// unwrapAs returns what a value of any class wraps, if that implements I.
func unwrapAs[I any](v starlark.Value) (inner I, ok bool) {
	if o, isObject := v.(interface{ wrapped() any }); isObject {
		inner, ok = o.wrapped().(I)
	}
	return inner, ok
}

func (o *object[T]) wrapped() any { return o.value }

// Into returns a target for Call.Unpack that takes a value of this class.
func (c *Class[T]) Into(target *T) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		value, ok := c.From(v)
		if !ok {
			return fmt.Errorf("got %s, want %s", v.Type(), c.name)
		}
		*target = value
		return nil
	})
}

// Type is a Class, as the manual sees it.
type Type interface{ describe() typeHelp }

type typeHelp struct {
	name, doc string
	attrs     []Arg
	methods   []Def
}

func (c *Class[T]) describe() typeHelp {
	help := typeHelp{name: c.name, doc: c.Doc}
	for _, attr := range c.Attrs {
		help.attrs = append(help.attrs, Arg{attr.Name, attr.Doc})
	}
	for _, method := range c.Methods {
		help.methods = append(help.methods, Def{Name: method.Name, Help: method.Help})
	}
	return help
}

// object is a value of a Class. Scripts cannot change one.
type object[T any] struct {
	class *Class[T]
	value T
}

func (o *object[T]) Type() string         { return o.class.name }
func (o *object[T]) Freeze()              {}
func (o *object[T]) Truth() starlark.Bool { return true }
func (o *object[T]) describe() typeHelp   { return o.class.describe() }

func (o *object[T]) String() string {
	if o.class.String == nil {
		return "<" + o.class.name + ">"
	}
	return o.class.String(o.value)
}

func (o *object[T]) key() any {
	if o.class.Key == nil {
		return o
	}
	return o.class.Key(o.value)
}

var hashSeed = sync.OnceValue(maphash.MakeSeed)

func (o *object[T]) Hash() (uint32, error) {
	return uint32(maphash.Comparable(hashSeed(), o.key())), nil
}

func (o *object[T]) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, fmt.Errorf("%s values have no order; compare or sort by one of their attributes", o.Type())
	}
	p, ok := other.(*object[T])
	return (ok && o.key() == p.key()) == (op == syntax.EQL), nil
}

func (o *object[T]) Attr(name string) (starlark.Value, error) {
	for i := range o.class.Attrs {
		if attr := &o.class.Attrs[i]; attr.Name == name {
			if attr.Try != nil {
				return attr.Try(o.value)
			}
			return attr.Get(o.value), nil
		}
	}
	for i := range o.class.Methods {
		if method := &o.class.Methods[i]; method.Name == name {
			bound := func(c *Call) (starlark.Value, error) { return method.Fn(o.value, c) }
			return &Function{name: name, help: method.Help, fn: bound}, nil
		}
	}
	return nil, nil //nolint:nilnil // This is how Starlark is told of no such attribute.
}

func (o *object[T]) AttrNames() []string {
	var names []string
	for _, attr := range o.class.Attrs {
		names = append(names, attr.Name)
	}
	for _, method := range o.class.Methods {
		names = append(names, method.Name)
	}
	slices.Sort(names)
	return names
}

// jsonFields leaves the methods out of json.encode().
func (o *object[T]) jsonFields() []string {
	var names []string
	for _, attr := range o.class.Attrs {
		if !attr.Link {
			names = append(names, attr.Name)
		}
	}
	return names
}

// Show implements Shower.
func (o *object[T]) Show(screen *Screen) {
	if o.class.Show == nil {
		screen.Line("%s", o.String())
		return
	}
	o.class.Show(o.value, screen)
}

func (o *object[T]) columns() []string { return o.class.Columns }
func (o *object[T]) row() []string     { return o.class.Row(o.value) }
