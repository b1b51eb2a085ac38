package symbols

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/binary/code"
	"probesh/internal/binary/names"
)

// CallSite is an instruction by which one function calls another, or ends by
// jumping to it.
type CallSite struct {
	code.Transfer
	// Host is the function that holds it.
	Host *code.Function
	// Caller is the Symbol whose CallSites it is among.
	Caller *Symbol
	// Callee is the name of the function that is called. It is empty for a call
	// through a pointer.
	Callee string
}

// IsTail reports whether the call is a jump, which returns to the host's caller.
func (c *CallSite) IsTail() bool { return c.Kind != code.Call && c.Kind != code.IndirectCall }

// throughPointer is the Name of a call site whose callee is known only at run time.
const throughPointer = "(indirect)"

// CallSites returns a Symbol for each call that a function makes, in order of address.
// For a pair, those are the calls of the functions that hold its ends.
func (s *Symbol) CallSites() (_ []*Symbol, err error) {
	defer s.Binary.File.Guard(&err)()
	w := callWalk{catalog: s.Binary.known.Load(), caller: s, entries: s.functionEntries()}
	if len(w.entries) == 0 {
		return nil, fmt.Errorf("%s is not a function with code of its own, so it makes no calls; "+
			"give the function that holds it", s.Name)
	}
	for i := 0; i < len(w.entries); i++ { //nolint:intrange // a visit can add entries
		if err := w.visit(w.entries[i]); err != nil {
			return nil, fmt.Errorf("cannot find the calls that %s makes: %w; time its callees one by one", s.Name, err)
		}
	}
	slices.SortFunc(w.sites, func(a, b *Symbol) int { return cmp.Compare(a.Address, b.Address) })
	return slices.CompactFunc(w.sites, func(a, b *Symbol) bool { return a.Address == b.Address }), nil
}

func (s *Symbol) functionEntries() (addresses []uint64) {
	program := s.Binary.program
	if s.End != nil {
		for _, e := range slices.Concat(s.Entries, s.End.Entries) {
			if parts := program.Bounds(e.Address); len(parts) > 0 {
				addresses = append(addresses, parts[0].Start)
			}
		}
		return addresses
	}
	for _, e := range s.Entries {
		atEntry := s.Kind == Place && s.Call == nil && program.IsEntry(e.Address)
		if s.Kind == Function && !e.Inlined || atEntry {
			addresses = append(addresses, e.Address)
		}
	}
	return addresses
}

// callWalk goes through the pieces of machine code that make up one source function.
type callWalk struct {
	*catalog
	caller  *Symbol
	entries []uint64
	sites   []*Symbol
}

func (w *callWalk) visit(entry uint64) error {
	f, err := w.program.FunctionAt(entry)
	if err != nil {
		return err
	}
	for _, transfer := range f.Transfers(entry) {
		call := &CallSite{Transfer: transfer, Host: f, Caller: w.caller, Callee: w.calleeName(transfer.Callee)}
		target := transfer.Callee.Address
		switch {
		case w.continues(call):
			if !slices.Contains(w.entries, target) {
				w.entries = append(w.entries, target)
			}
		case strings.HasPrefix(call.Callee, "runtime.morestack"): // it starts the Go function again
		case transfer.Kind == code.Branch:
			w.library.warn("%s calls %s by a conditional jump, which cannot be probed as a call; "+
				"that time counts as its own", w.caller.Name, call.Callee)
		default:
			w.sites = append(w.sites, w.siteOf(call))
		}
	}
	return nil
}

// continues reports whether a transfer only leads to more of the same function:
// a part that the compiler split off, or another of its entries.
func (w *callWalk) continues(call *CallSite) bool {
	callee := call.Transfer.Callee
	if callee.Address == 0 || callee.Name != "" || callee.Selected {
		return false
	}
	k, _ := w.holder(callee.Address)
	if k != nil && k.name.Fragment() && k.name.Short() == w.caller.Name {
		return true
	}
	isOwn := slices.Contains(w.entries, callee.Address)
	return call.IsTail() && (isOwn || call.Kind == code.Plain || !w.program.IsEntry(callee.Address))
}

func (c *catalog) calleeName(callee code.Callee) string {
	switch {
	case callee.Name != "":
		return names.Parse(callee.Name).Short()
	case callee.Address != 0:
		return c.CodeName(callee.Address)
	}
	return ""
}

// CodeName returns the name of the function at addr, or else the file's name with an offset.
func (b *Binary) CodeName(addr uint64) string {
	if function, ok := b.FunctionAt(addr); ok {
		return function.Name
	}
	if imported := b.program.ImportAt(addr); imported != "" {
		return names.Parse(imported).Short()
	}
	offset, _ := b.File.OffsetOf(addr)
	return fmt.Sprintf("%s+%#x", filepath.Base(b.File.Path), offset)
}

func (w *callWalk) siteOf(call *CallSite) *Symbol {
	s := w.newSymbol(Place, cmp.Or(call.Callee, throughPointer), []Entry{w.entry(Entry{Address: call.Address})})
	s.Call, s.Mangled = call, call.Transfer.Callee.Name
	s.spelling = fmt.Sprintf("%s@%#x", s.Name, s.Offset)
	return s
}

// Callee returns the function that a call site calls, if it is in the same file,
// and otherwise nil.
func (s *Symbol) Callee() *Symbol {
	if s.Call == nil {
		return nil
	}
	callee := s.Call.Transfer.Callee
	if callee.Address == 0 || callee.Selected || !s.Binary.program.IsEntry(callee.Address) {
		return nil
	}
	var unreadable error // then it has no name
	defer s.Binary.File.Guard(&unreadable)()
	c, entry := s.Binary.known.Load(), Entry{Address: callee.Address}
	if k, _ := c.holder(callee.Address); k != nil {
		entry.Name = k.name
	}
	function := c.newSymbol(Function, s.Name, []Entry{c.entry(entry)})
	function.spelling = fmt.Sprintf("%s@%#x", s.Name, function.Offset)
	return function
}
