package stacks

import "syscall"

func unwindRegisters(r *syscall.PtraceRegs) []uint64 { return []uint64{r.Sp, r.Regs[29], r.Regs[30]} }
