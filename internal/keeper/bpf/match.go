package bpf

import (
	"encoding/binary"
	"math"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
	"probesh/internal/probe/glob"
)

// matchers has, in one table, the automata of a set's comparisons of strings. A state is
// a row, with the next state for each byte, and then the answer if the string ends there.
type matchers struct {
	table  shared
	states int
	// first has the first state of each pattern.
	first map[string]int
}

const (
	answerColumn = 256
	cellSize     = 2
	rowSize      = (answerColumn + 1) * cellSize
	stepSymbol   = "step"
	// The step function is given the address of these two words.
	stateAt, textAt = keyAt, keyAt + wordSize
)

func (o *owner) newMatchers(recipes []recipe.Recipe) (*matchers, error) {
	m := &matchers{first: map[string]int{}}
	var table []byte
	for i := range recipes {
		for c := range recipes[i].Filter.Comparisons() {
			key := c.Pattern()
			if _, known := m.first[key]; known || c.Against.Kind != probe.TextLiteral {
				continue
			}
			automaton, err := glob.Compile(key)
			if err != nil || m.states+len(automaton) > math.MaxUint16 {
				return nil, glob.ErrTooInvolved
			}
			table = appendRows(table, automaton, m.states)
			m.first[key] = m.states
			m.states += len(automaton)
		}
	}
	if len(table) > 0 {
		m.table = o.newShared("patterns", len(table))
		copy(m.table.data, table)
	}
	return m, o.err
}

func appendRows(table []byte, automaton glob.Automaton, first int) []byte {
	for _, s := range automaton {
		for _, next := range s.Next {
			table = binary.LittleEndian.AppendUint16(table, uint16(first+next))
		}
		var answer uint16
		if s.Accepts {
			answer = 1
		}
		table = binary.LittleEndian.AppendUint16(table, answer)
	}
	return table
}

// lookUp leaves in R0 the cell of the table for the state in R0 and the column in R3.
func (m *matchers) lookUp(c *code) {
	c.clamp(asm.R0, m.states-1)
	c.apply(asm.R0, asm.Mul, rowSize)
	c.apply(asm.R3, asm.Mul, cellSize)
	c.pointTo(asm.R4, m.table)
	c.emit(asm.Add.Reg(asm.R4, asm.R0), asm.Add.Reg(asm.R4, asm.R3), asm.LoadMem(asm.R0, asm.R4, 0, asm.Half))
}

// stepFunction takes the byte with the index in R1. The kernel calls it for each, which
// spares the verifier from following a loop of thousands of turns.
func (m *matchers) stepFunction(longest int) asm.Instructions {
	c := code{pending: stepSymbol, prefix: stepSymbol}
	c.clamp(asm.R1, longest-1)
	c.load(asm.R3, asm.R2, textAt-stateAt)
	c.emit(asm.Add.Reg(asm.R3, asm.R1), asm.LoadMem(asm.R3, asm.R3, 0, asm.Byte))
	c.load(asm.R0, asm.R2, 0)
	m.lookUp(&c)
	c.store(asm.R2, 0, asm.R0)
	c.exit()
	instructions := c.finish()
	instructions[0] = btf.WithFuncMetadata(instructions[0], describeFunction(stepSymbol))
	return instructions
}

// matchString leaves in R0 whether a comparison of a string holds.
func (b *branch) matchString(c *probe.Condition) {
	m := b.set.matchers
	b.storeConstant(asm.RFP, stateAt, int32(m.first[c.Pattern()]), asm.DWord)
	if b.Values[c.Subject.Index].Value != nil {
		b.matchesStrings = true
		stretchAt := int16(b.layout.Values + c.Subject.Index*wordSize)
		b.emit(asm.LoadMem(asm.R1, recordReg, stretchAt, asm.Word))
		b.clamp(asm.R1, b.used)
		b.emit(asm.Add.Reg(asm.R1, recordReg))
		b.store(asm.RFP, textAt, asm.R1)
		b.emit(asm.LoadMem(asm.R1, recordReg, stretchAt+4, asm.Word))
		step := asm.Instruction{OpCode: asm.LoadImmOp(asm.DWord), Dst: asm.R2, Src: asm.PseudoFunc, Constant: -1}
		b.emit(step.WithReference(stepSymbol))
		b.address(asm.R3, asm.RFP, stateAt)
		b.constant(asm.R4, 0)
		b.call(asm.FnLoop)
	}
	b.load(asm.R0, asm.RFP, stateAt)
	b.constant(asm.R3, answerColumn)
	m.lookUp(&b.code)
}
