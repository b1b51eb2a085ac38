package bpf

import (
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
)

// hook is a program on one of the kernel's tracepoints. Its arguments are words at R1.
//
// From Linux 7.0 it can be preempted, unless the kernel reaches the tracepoint with
// preemption or interrupts off. Until it resumes, its other runs on that CPU are skipped.
// So whoever has a hook must report what takeSkipped returns as lost.
type hook struct {
	program *ebpf.Program
	link    link.Link
	// skipped is how many skipped runs have been taken.
	skipped uint64
}

// newHook loads a program and attaches it. The caller closes the hook's link.
func (o *owner) newHook(tracepoint string, instructions asm.Instructions) *hook {
	program := o.newProgram(ebpf.ProgramSpec{Name: "hook", Type: ebpf.RawTracepoint, Instructions: instructions})
	if o.err != nil {
		return nil
	}
	attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: tracepoint, Program: program})
	if err != nil {
		o.err = fmt.Errorf("cannot attach to the kernel's tracepoint %s: %w", tracepoint, err)
		return nil
	}
	return &hook{program: program, link: attached}
}

// takeSkipped returns how many runs the kernel has skipped since it was last called.
func (h *hook) takeSkipped() (uint64, error) {
	stats, err := h.program.Stats()
	if err != nil {
		return 0, fmt.Errorf("cannot ask the kernel whether it skipped a BPF program: %w", err)
	}
	fresh := stats.RecursionMisses - h.skipped
	h.skipped = stats.RecursionMisses
	return fresh, nil
}
