package plan

import (
	"probesh/internal/binary/cfi"
	"probesh/internal/probe"
)

// frameOf returns the frame rule at the address of a start.
func (p *placer) frameOf(s start) probe.Frame {
	frame := p.bareFrame(s)
	if s.Address != s.Entry.Address || s.Entry.Inlined {
		if row, ok := p.sym.Binary.Frames().RowAt(s.Address); ok && row.CFA.Expression == "" {
			frame = p.frameBy(s, row.CFA)
		}
	}
	if s.Entry.Inlined {
		// It lies just inside its host, at an address that no call's frame can equal.
		frame.Offset--
	}
	return frame
}

// bareFrame returns the frame rule at a function's entry and at its exits.
func (p *placer) bareFrame(s start) probe.Frame {
	return p.frameBy(s, cfi.ConventionOf(p.sym.Binary.File.Arch).Entry)
}

func (p *placer) frameBy(s start, cfa cfi.CFA) probe.Frame {
	arch := p.sym.Binary.File.Arch
	frame := probe.Frame{Offset: cfa.Offset}
	if _, ok := cfi.KernelRegister(arch, cfa.Register); ok {
		frame.Base = probe.InRegister(probe.Register(cfa.Register))
	}
	// The second word of a goroutine's record is the top of its stack.
	frame.Task = goroutineAt(p.sym, s.Entry)
	if frame.Task != nil {
		frame.Top = frame.Task.LoadAt(8)
	}
	return frame
}
