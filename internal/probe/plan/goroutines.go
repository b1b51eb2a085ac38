package plan

import (
	"probesh/internal/binary/abi"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// goroutineAt returns the register in which Go code keeps the current goroutine's
// record, or nil for other code. Assembly for x86-64 may use that register as it likes.
func goroutineAt(sym *symbols.Symbol, entry symbols.Entry) *probe.Operand {
	arch := sym.Binary.File.Arch
	if !sym.Binary.Code().IsGo(entry.Address) || arch == elffile.AMD64 && sym.Binary.TakesGoStackArguments(entry) {
		return nil
	}
	return probe.InRegister(probe.Register(abi.Goroutine(arch)))
}

// nameGoroutines has the sites in Go code tell goroutines apart by their ids, and not
// by the addresses of their records, which are used again.
func nameGoroutines(plan *probe.Plan, sym *symbols.Symbol) {
	goroutine := goroutineAt(sym, sym.Entries[0])
	if goroutine == nil || sym.Binary.Go().Scheduler().ID == 0 {
		return
	}
	plan.Finish.Goroutines = true
	for i := range plan.Sites {
		if frame := &plan.Sites[i].Frame; frame.Task != nil || frame.Base == nil {
			frame.Task = goroutine.LoadAt(sym.Binary.Go().Scheduler().ID)
		}
	}
}
