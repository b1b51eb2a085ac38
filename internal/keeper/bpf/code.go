package bpf

import (
	"strconv"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// code is a program that is being written. It leaves out the instructions that
// nothing leads to, which the kernel would refuse.
type code struct {
	instructions asm.Instructions
	// names has the symbol of the instruction at each label that has been placed.
	names   []string
	wanted  []bool // whether anything jumps to each label
	pending string // the symbol of the next instruction
	prefix  string // of the symbols, which tells those of two functions apart
	dead    bool
	result  int32         // of the program
	jumps   map[int]label // by the index of the instruction
}

// label is a place in code.
type label int

func (c *code) newLabel() label {
	c.names, c.wanted = append(c.names, ""), append(c.wanted, false)
	return label(len(c.names) - 1)
}

func (c *code) place(l label) {
	if c.pending == "" {
		c.pending = c.prefix + "l" + strconv.Itoa(int(l))
	}
	c.names[l] = c.pending
	c.dead = c.dead && !c.wanted[l]
}

// loop returns a label here, to jump back to.
func (c *code) loop() label {
	l := c.newLabel()
	c.place(l)
	return l
}

func (c *code) emit(instructions ...asm.Instruction) {
	if c.dead {
		return
	}
	for _, instruction := range instructions {
		if c.pending != "" {
			instruction = instruction.WithSymbol(c.pending)
			c.pending = ""
		}
		c.instructions = append(c.instructions, instruction)
	}
}

func (c *code) branch(jump asm.Instruction, to label) {
	if c.dead {
		return
	}
	if c.jumps == nil {
		c.jumps = map[int]label{}
	}
	c.jumps[len(c.instructions)], c.wanted[to] = to, true
	c.emit(jump)
}

func (c *code) jump(to label) {
	c.branch(asm.Ja.Label(""), to)
	c.dead = true
}

func (c *code) jumpIf(a asm.Register, op asm.JumpOp, b int, to label) {
	c.branch(op.Imm(a, int32(b), ""), to)
}

func (c *code) jumpIfReg(a asm.Register, op asm.JumpOp, b asm.Register, to label) {
	c.branch(op.Reg(a, b, ""), to)
}

// unless writes what body does, to be skipped if the comparison holds.
func (c *code) unless(a asm.Register, op asm.JumpOp, b int, body func()) {
	after := c.newLabel()
	c.jumpIf(a, op, b, after)
	body()
	c.place(after)
}

func (c *code) exit() {
	c.emit(asm.Mov.Imm(asm.R0, c.result), asm.Return())
	c.dead = true
}

// finish returns the instructions, with their jumps filled in.
func (c *code) finish() asm.Instructions {
	for at, to := range c.jumps {
		c.instructions[at] = c.instructions[at].WithReference(c.names[to])
	}
	return c.instructions
}

func (c *code) move(to, from asm.Register) { c.emit(asm.Mov.Reg(to, from)) }

func (c *code) constant(to asm.Register, n int64) {
	if n == int64(int32(n)) {
		c.emit(asm.Mov.Imm(to, int32(n)))
	} else {
		c.emit(asm.LoadImm(to, n, asm.DWord))
	}
}

// apply does arithmetic with a constant. It uses R5 for one of more than 32 bits.
func (c *code) apply(to asm.Register, op asm.ALUOp, n int64) {
	switch {
	case n == 0 && (op == asm.Add || op == asm.LSh || op == asm.RSh || op == asm.ArSh):
	case n == int64(int32(n)):
		c.emit(op.Imm(to, int32(n)))
	default:
		c.emit(asm.LoadImm(asm.R5, n, asm.DWord), op.Reg(to, asm.R5))
	}
}

// address puts base + offset into a register.
func (c *code) address(to, base asm.Register, offset int) {
	c.move(to, base)
	c.apply(to, asm.Add, int64(offset))
}

func (c *code) load(to, base asm.Register, offset int) {
	c.emit(asm.LoadMem(to, base, int16(offset), asm.DWord))
}

func (c *code) store(base asm.Register, offset int, from asm.Register) {
	c.emit(asm.StoreMem(base, int16(offset), from, asm.DWord))
}

func (c *code) storeConstant(base asm.Register, offset int, n int32, size asm.Size) {
	c.emit(asm.Instruction{OpCode: asm.StoreImmOp(size), Dst: base, Offset: int16(offset), Constant: int64(n)})
}

// increment adds one to a word that other CPUs may be adding to. It uses R1.
func (c *code) increment(base asm.Register, offset int) {
	c.constant(asm.R1, 1)
	c.emit(asm.AddAtomic.Mem(base, asm.R1, asm.DWord, int16(offset)))
}

// exchange sets a word, and leaves in R1 what it was.
func (c *code) exchange(base asm.Register, offset int, n int64) {
	c.constant(asm.R1, n)
	exchange := asm.Xchg.Mem(base, asm.R1, asm.DWord, int16(offset))
	exchange.Constant = unix.BPF_XCHG // which the library leaves out, making it an addition
	c.emit(exchange)
}

// replace sets a word to R1 if it equals R0, and leaves in R0 what it was.
func (c *code) replace(base asm.Register, offset int) {
	replace := asm.CmpXchg.Mem(base, asm.R1, asm.DWord, int16(offset))
	replace.Constant = unix.BPF_CMPXCHG // as in exchange
	c.emit(replace)
}

func (c *code) call(helper asm.BuiltinFunc) { c.emit(helper.Call()) }

// callOnMap calls a helper with a map, and a key that lies on the stack.
func (c *code) callOnMap(helper asm.BuiltinFunc, m *ebpf.Map, keyAt int) {
	c.emit(asm.LoadMapPtr(asm.R1, m.FD()))
	c.address(asm.R2, asm.RFP, keyAt)
	c.call(helper)
}

// update puts a key and a value, which lie on the stack, into a map.
func (c *code) update(m *ebpf.Map, keyAt, valueAt int, flags ebpf.MapUpdateFlags) {
	c.address(asm.R3, asm.RFP, valueAt)
	c.constant(asm.R4, int64(flags))
	c.callOnMap(asm.FnMapUpdateElem, m, keyAt)
}

// clamp lowers an unsigned number to a limit, if it is above it.
func (c *code) clamp(r asm.Register, limit int) {
	c.unless(r, asm.JLE, limit, func() { c.constant(r, int64(limit)) })
}
