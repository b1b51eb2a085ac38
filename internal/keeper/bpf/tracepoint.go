package bpf

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"

	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// tracepoint is a program of its own for a site on one of the kernel's tracepoints.
//
// It runs in the middle of the kernel, and so cannot sleep to read a page that is not faulted
// in. The kernel skips it while its CPU is running another such program.
type tracepoint struct {
	hook
	probe int
}

// attachTracepoints attaches the sites that are on tracepoints.
func (s *set) attachTracepoints() error {
	for index, site := range s.Sites {
		if !s.IsTracepoint(site) {
			continue
		}
		r := &s.Recipes[site.Recipe]
		// A result of 0 would keep the hit from every perf that records this tracepoint.
		p := &program{code: code{result: 1}, set: s, arch: elffile.HostArch, onTracepoint: true}
		p.begin()
		p.add(site.Recipe)
		loaded := p.submit(&s.owner)
		if _, noBTF := os.Stat("/sys/kernel/btf/vmlinux"); s.err != nil && noBTF != nil && r.Stack != probe.NoStack {
			return errors.New("a stack at a tracepoint takes a kernel with CONFIG_DEBUG_INFO_BTF; arm it without stack=")
		}
		if err := cmp.Or(p.err, s.err); err != nil {
			return err
		}
		options := &link.TracepointOptions{Cookie: s.cookieOf(index)}
		attached, err := link.Tracepoint(r.Tracepoint.Group, r.Tracepoint.Name, loaded, options)
		if err != nil {
			return fmt.Errorf("cannot attach to the tracepoint %s: %w; try --engine ftrace", r.Tracepoint, err)
		}
		s.tracepoints = append(s.tracepoints, &tracepoint{hook{program: loaded, link: attached}, site.Probe})
		s.held = append(s.held, attached)
	}
	return nil
}

// detachTracepoints detaches those whose probes have been removed.
func (s *set) detachTracepoints() (err error) {
	for _, t := range s.tracepoints {
		if s.removed[t.probe] {
			err = errors.Join(err, t.link.Close()) // closing it again does nothing
		}
	}
	return err
}

// takeSkipped returns how many hits of its tracepoints the kernel has skipped since the last call.
func (s *set) takeSkipped() (skipped uint64) {
	for _, t := range s.tracepoints {
		n, _ := t.takeSkipped() // which fails only for a program that has been closed
		skipped += n
	}
	return skipped
}

// isInRecord says whether a load reads a tracepoint's record, and not the process's memory.
func isInRecord(load *probe.Operand) bool {
	address := load.Of
	for address.Op == probe.OpSum {
		address = address.Of
	}
	return address.Op == probe.OpRecord
}

// copyHelper returns the helper that copies what a load reads, or given nil, the stack.
func (p *program) copyHelper(load *probe.Operand) asm.BuiltinFunc {
	switch {
	case load != nil && isInRecord(load):
		return asm.FnProbeReadKernel
	case p.onTracepoint:
		return asm.FnProbeReadUser
	}
	return asm.FnCopyFromUser
}

// findUserRegisters points contextReg at the registers with which the thread entered the kernel.
func (p *program) findUserRegisters() {
	p.call(asm.FnGetCurrentTaskBtf)
	p.move(asm.R1, asm.R0)
	p.call(asm.FnTaskPtRegs)
	p.move(contextReg, asm.R0)
}
