package schema

import "probesh/internal/probe"

// ftrace has a form for memory in the probed file, @+OFFSET, but many kernels
// (Debian's 6.1.0-50 is one) add that offset twice, and say nothing. So a global is
// reached from the program counter, which at a breakpoint is the site's own address.

// fromSite returns operands in which the file's addresses are counted from the
// site at that file offset. It is not for a kernel return probe, which fires in the caller.
func fromSite(operands []*probe.Operand, offset uint64) []*probe.Operand {
	moved := make([]*probe.Operand, len(operands))
	for i, o := range operands {
		moved[i] = relativeTo(o, int64(offset))
	}
	return moved
}

func relativeTo(o *probe.Operand, offset int64) *probe.Operand {
	if !o.Uses(probe.OpImage) {
		return o
	}
	if o.Op == probe.OpImage {
		return &probe.Operand{Op: probe.OpSum, Of: probe.InRegister(probe.PC), Number: o.Number - offset}
	}
	moved := *o
	moved.Of, moved.Index = relativeTo(o.Of, offset), relativeTo(o.Index, offset)
	return &moved
}
