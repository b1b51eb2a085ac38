package probe

import (
	"fmt"

	"probesh/internal/binary/elffile"
)

// Spell writes an operand, which may be nil, for people to read.
func (o *Operand) Spell(arch elffile.Arch) string {
	switch {
	case o == nil:
		return "None"
	case o.Op == OpRegister:
		name, _ := o.Register.Name(arch)
		return name
	case o.Op == OpImage:
		return fmt.Sprintf("image+%#x", o.Number)
	case o.Op == OpLoad:
		return fmt.Sprintf("%+d(%s)", o.Number, o.Of.Spell(arch))
	case o.Op == OpSum && o.Index != nil:
		return fmt.Sprintf("%s+%s*%d%+d", o.Of.Spell(arch), o.Index.Spell(arch), o.Scale, o.Number)
	case o.Op == OpSum:
		return fmt.Sprintf("%s%+d", o.Of.Spell(arch), o.Number)
	case o.Op == OpSaved:
		return fmt.Sprintf("saved%d", o.Number)
	case o.Op == OpThreadName:
		return "$comm"
	case o.Op == OpRecord:
		return "record"
	}
	return fmt.Sprint(o.Number)
}
