package symbols

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/gotable"
	"probesh/internal/binary/names"
)

// GoRuntime is what a Go program's own tables say, stripped or not. Each answer
// is worked out on first need, and is 0 or nil if the tables do not give it.
type GoRuntime struct {
	// Scheduler returns the layout of the runtime's records of goroutines and threads.
	Scheduler func() gotable.Scheduler
	// TypeNames returns the names of all types by their hashes, and MethodTypeNames
	// of those that can have methods. The caller must not change them.
	TypeNames, MethodTypeNames func() map[uint32]string
}

// Go returns what the program's Go runtime knows.
func (b *Binary) Go() GoRuntime { return b.goRuntime }

func newGoRuntime(f *elffile.File, table *gotable.Table) GoRuntime {
	return GoRuntime{
		Scheduler:       fromTypes(f, table, gotable.Types.Scheduler),
		TypeNames:       fromTypes(f, table, func(types gotable.Types) map[uint32]string { return types.Names(false) }),
		MethodTypeNames: fromTypes(f, table, func(types gotable.Types) map[uint32]string { return types.Names(true) }),
	}
}

func fromTypes[T any](f *elffile.File, table *gotable.Table, read func(gotable.Types) T) func() T {
	return sync.OnceValue(func() (answer T) {
		var unreadable error // then there is no answer
		defer f.Guard(&unreadable)()
		if types, ok := table.Types(); ok {
			answer = read(types)
		}
		return answer
	})
}

// GoEntry returns the address of a Go function, by the name that the runtime has for it, or 0.
func (b *Binary) GoEntry(name string) uint64 {
	var unreadable error // then there is none
	defer b.File.Guard(&unreadable)()
	return b.golang.EntryOf(name)
}

// inlinedInGo is InlinedAt for a stripped file, which has an answer only for Go code.
func (b *Binary) inlinedInGo(addr uint64) (inlined []InlinedCall) {
	var unreadable error // then nothing is known
	defer b.File.Guard(&unreadable)()
	for _, call := range b.golang.InlinedAt(addr) {
		var from dwarfinfo.Position
		from.File, from.Line = b.golang.LineAt(call.From)
		inlined = append(inlined, InlinedCall{call.Function, from})
	}
	return inlined
}

// GoArgumentBytes returns how much of its caller's frame a Go function has for its
// parameters and results, or 0 if that is not known.
func (b *Binary) GoArgumentBytes(entry uint64) (size int64) {
	var unreadable error
	defer b.File.Guard(&unreadable)()
	size, _ = b.golang.ArgumentBytes(entry)
	return size
}

// TakesGoStackArguments reports whether the entry may be that of Go assembly,
// or of a wrapper for it, which takes its arguments and leaves its results on
// the stack. The symbol says so; in a stripped file, only the source's name does.
func (b *Binary) TakesGoStackArguments(entry Entry) bool {
	var unreadable error // then nothing says so
	defer b.File.Guard(&unreadable)()
	_, hasSymtab := b.File.Section(".symtab")
	switch {
	case !b.golang.Covers(entry.Address):
		return false
	case entry.Name != nil && strings.HasSuffix(entry.Name.Symbol, ".abi0"):
		return true
	case entry.Name != nil && hasSymtab:
		return false
	}
	source, _ := b.golang.LineAt(entry.Address)
	return strings.HasSuffix(source, ".s")
}

// checkGoInstance refuses a query for one instance of a Go generic. Its code is that of a shape,
// which other instances share, and its own symbol is a wrapper that direct calls pass by.
func checkGoInstance(q *names.Query, namesakes []*function) error {
	const shape = "go.shape."
	if !q.Templated() || strings.Contains(q.String(), shape) {
		return nil
	}
	for _, f := range namesakes {
		if f.name().Language != names.Go || !f.name().Path.Templated() {
			continue
		}
		choices := []string{f.name().AllInstances()}
		for _, k := range f.symbols {
			if strings.Contains(k.name.Text, shape) {
				choices = append(choices, k.name.Text)
			}
		}
		return fmt.Errorf("%s cannot be counted alone, because Go compiles one body for all the types of a shape; "+
			"give every instance, or one shape:%s", q, listed(slices.Compact(choices), maxChoices))
	}
	return nil
}

// isGoWrapperOnly reports whether a glob has matched an instance of a Go generic, and none of its shapes.
func (f *function) isGoWrapperOnly() bool {
	isCode := func(k *candidate) bool { return !k.name.Forwarder }
	name := f.name()
	isGeneric := name.Language == names.Go && name.Path.Templated() && name.Generic() != name.Short()
	return isGeneric && !strings.Contains(name.Text, "[...]") && !slices.ContainsFunc(f.symbols, isCode)
}
