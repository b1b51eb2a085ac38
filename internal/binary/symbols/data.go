package symbols

import (
	"debug/elf"
	"slices"

	"probesh/internal/binary/names"
)

// Variable is a data symbol.
type Variable struct {
	Name, Mangled string
	// Address is an offset in the thread's block if ThreadLocal is set.
	Address, Size uint64
	ThreadLocal   bool
	// Unit is the source file of a static variable, and empty for a global one.
	Unit string
}

// Variables returns the data symbols that fit a name best, mangled or not.
func (b *Binary) Variables(name string) (_ []Variable, err error) {
	defer b.File.Guard(&err)()
	return b.known.Load().variables(names.ParseQuery(name)), nil
}

func (c *catalog) variables(q *names.Query) []Variable {
	var found []Variable
	top := names.Loose
	for r := range c.rows(q.Needles()...) {
		s := r.sym()
		notData := s.Type == elf.STT_FILE || s.Type == elf.STT_SECTION || s.Type == elf.STT_FUNC
		if !s.Defined() || notData || c.isCode(r) || !q.MayMatch(r.peek()) {
			continue
		}
		symbol, _, _ := names.SplitVersion(r.Name(r.index))
		n := names.Parse(symbol)
		rank := q.Match(n)
		if rank > top {
			found, top = nil, rank
		}
		if rank == top && !slices.ContainsFunc(found, func(v Variable) bool { return v.Address == s.Value }) {
			found = append(found, Variable{n.Text, symbol, s.Value, s.Size, s.Type == elf.STT_TLS, r.unit().name})
		}
	}
	return found
}
