package stacks

import "syscall"

func unwindRegisters(r *syscall.PtraceRegs) []uint64 {
	return []uint64{r.Rsp, r.Rbp, r.Rbx, r.R10, r.R11, r.R13}
}
