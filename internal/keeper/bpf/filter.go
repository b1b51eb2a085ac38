package bpf

import (
	"github.com/cilium/ebpf/asm"

	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
)

// jumpWhen jumps if a condition comes out as wanted, and otherwise goes on.
func (b *branch) jumpWhen(c *probe.Condition, wanted bool, to label) {
	switch {
	case c.Op == probe.Not:
		b.jumpWhen(c.Of[0], !wanted, to)
	case c.Op > probe.Not:
		b.jumpWhenCompared(c, wanted, to)
	case (c.Op == probe.Or) == wanted: // any one part settles it
		for _, part := range c.Of {
			b.jumpWhen(part, wanted, to)
		}
	default:
		otherwise := b.newLabel()
		for _, part := range c.Of {
			b.jumpWhen(part, !wanted, otherwise)
		}
		b.jump(to)
		b.place(otherwise)
	}
}

// jumps has, for each comparison, the jump for unsigned numbers and that for signed ones.
var jumps = map[probe.Test][2]asm.JumpOp{
	probe.Equal: {asm.JEq, asm.JEq}, probe.Unequal: {asm.JNE, asm.JNE},
	probe.Less: {asm.JLT, asm.JSLT}, probe.LessOrEqual: {asm.JLE, asm.JSLE},
	probe.Greater: {asm.JGT, asm.JSGT}, probe.GreaterOrEqual: {asm.JGE, asm.JSGE},
	probe.SharesBits: {asm.JSet, asm.JSet},
}

func (b *branch) jumpWhenCompared(c *probe.Condition, wanted bool, to label) {
	t, _ := b.TypeOf(c.Subject) // the recipe is valid
	holds, fails := to, b.newLabel()
	if !wanted {
		holds = fails
	}
	if c.Subject.Source == probe.Argument && t.Kind != probe.String { // an absent number is only unequal
		absent := fails
		if wanted == (c.Op == probe.Unequal) {
			absent = to
		}
		b.emit(asm.LoadMem(asm.R0, recordReg, int16(b.layout.States+c.Subject.Index), asm.Byte))
		b.jumpIf(asm.R0, asm.JEq, int(recipe.Absent), absent)
	}
	switch t.Kind {
	case probe.String:
		b.matchString(c)
		b.jumpIf(asm.R0, asm.JNE, 0, holds)
	case probe.Signed:
		b.loadCompared(c, t)
		b.jumpIfReg(asm.R0, jumps[c.Op][1], asm.R1, holds)
	default:
		b.loadCompared(c, t)
		b.jumpIfReg(asm.R0, jumps[c.Op][0], asm.R1, holds)
	}
	if !wanted {
		b.jump(to)
	}
	b.place(fails)
}

// loadCompared leaves a comparison's subject in R0, and in R1 its constant, which may
// spell a negative number by its bits.
func (b *branch) loadCompared(c *probe.Condition, t probe.Type) {
	switch {
	case c.Subject.Source == probe.Argument:
		b.load(asm.R0, recordReg, b.layout.Values+c.Subject.Index*wordSize)
	case c.Subject.Common() == probe.CommonCPU:
		b.call(asm.FnGetSmpProcessorId)
	default:
		b.emit(asm.LoadMem(asm.R0, asm.RFP, idsAt, asm.Word))
	}
	unused := 64 - 8*t.Size
	if t.Kind == probe.Signed {
		b.constant(asm.R1, int64(c.Against.Number)<<unused>>unused)
	} else {
		b.constant(asm.R1, int64(c.Against.Number<<unused>>unused))
	}
}
