package variables

import (
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
)

// inGoRegisters reports whether this is a Go function that takes arguments in
// registers. The convention is then always right, while the debug information
// names a wrong register for about one parameter in 500.
func (c call) inGoRegisters() bool {
	return c.of.Language == dwarfinfo.Go && uses(slices.Concat(c.claims...), dwarfinfo.OpRegister)
}

// dictionaryAt returns where among its listed parameters a generic Go function
// is passed the description of its type arguments, if it is.
func (c call) dictionaryAt() (index int, passed bool) {
	name := c.of.Name
	listed := slices.ContainsFunc(c.params, func(p *dwarfinfo.Variable) bool { return p.Name == ".dict" })
	if c.of.Language != dwarfinfo.Go || listed || !strings.Contains(name, "go.shape") {
		return 0, false
	}
	tail := strings.TrimPrefix(name[strings.LastIndexByte(name, ']')+1:], ")")
	if tail == "" {
		return 0, true
	}
	// A method has it after its receiver, and a closure finds it among its captures.
	stem := strings.TrimRight(tail, "0123456789")
	closure := strings.ContainsAny(tail[1:], ".-") || stem != tail && slices.Contains([]string{".func", ".gowrap", ".deferwrap"}, stem)
	return 1, !closure && len(c.params) > 0 && !strings.HasPrefix(name, "type:")
}

// lacksPadding reports whether a location's pieces fall short of the value. Go
// leaves out the gaps between members, which shifts all that follows them.
func lacksPadding(ops []dwarfinfo.Op, t *dwarfinfo.Type) bool {
	var bits int64
	for _, op := range ops {
		if op.Code == dwarfinfo.OpPiece {
			bits += op.Value
		}
	}
	return bits != 0 && bits != 8*t.Size
}
