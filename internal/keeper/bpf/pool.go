package bpf

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// pool is room for making records that are too large for a program's stack. One place
// for each CPU would not do, since a program may sleep or lose its CPU to another.
type pool struct {
	slots *ebpf.Map
	count int // a power of two
	room  int // for a record
}

// A slot has two words before its record.
const (
	takenAt = -2 * wordSize // 1 while a program uses the slot
	endAt   = -wordSize     // the size of the record so far
)

func (o *owner) newPool(room int) *pool {
	const most, least, budget, step = 256, 8, 12 << 20, 8 << 10
	p := &pool{count: most, room: (room + step - 1) / step * step}
	for p.count > least && p.count*p.room > budget {
		p.count /= 2
	}
	p.slots = o.newMap(ebpf.MapSpec{
		Name: "pool", Type: ebpf.Array, KeySize: 4, ValueSize: uint32(p.room - takenAt), MaxEntries: uint32(p.count),
	})
	return p
}

// claim points a register at the record in a free slot. Each CPU begins its search at
// a slot of its own, which is then likely to be in its cache.
func (p *pool) claim(c *code, to asm.Register, none label) {
	const spacing = 5
	first, tried := heldReg, otherReg
	c.call(asm.FnGetSmpProcessorId)
	c.move(first, asm.R0)
	c.apply(first, asm.Mul, spacing)
	c.constant(tried, 0)
	again := c.loop()
	c.jumpIf(tried, asm.JGE, p.count, none)
	c.move(asm.R0, first)
	c.emit(asm.Add.Reg(asm.R0, tried))
	c.apply(asm.R0, asm.And, int64(p.count-1))
	c.store(asm.RFP, keyAt, asm.R0)
	c.apply(tried, asm.Add, 1)
	c.callOnMap(asm.FnMapLookupElem, p.slots, keyAt)
	c.jumpIf(asm.R0, asm.JEq, 0, none)
	c.exchange(asm.R0, 0, 1)
	c.jumpIf(asm.R1, asm.JNE, 0, again)
	c.address(to, asm.R0, -takenAt)
}

// release is an exchange, so that no CPU sees the slot free before it has been read.
func (p *pool) release(c *code, record asm.Register) {
	c.exchange(record, takenAt, 0)
}
