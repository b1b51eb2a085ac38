package profiler

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/kallsyms"
)

// kernelStacks names the kernel's stacks, and gives each a number by which the shell knows it.
type kernelStacks struct {
	table kallsyms.Table
	// numbers has them by their addresses, and by their names.
	numbers map[string]int32
	last    int32
	body    []byte // reused for each stack that is sent
}

// namesOf takes a perf.Sample.Callchain.
func (k *kernelStacks) namesOf(callchain []byte) (functions []string) {
	for at := 0; at+8 <= len(callchain); at += 8 {
		address := le.Uint64(callchain[at:])
		if int64(address) < 0 && int64(address) >= unix.PERF_CONTEXT_MAX {
			continue
		}
		if len(functions) > 0 {
			address-- // a return address may lie in the next function
		}
		if name := k.table.NameAt(address); name != "" {
			functions = append(functions, name)
		}
	}
	return slices.DeleteFunc(functions, func(name string) bool {
		return strings.HasPrefix(name, "perf_trace_") || strings.HasPrefix(name, "__traceiter_")
	})
}

// numberOf returns the number of a copy's kernel stack, and tells the shell of it if it is new.
func (k *kernelStacks) numberOf(c *stackCopy, now int64, out *output) int32 {
	if number, known := k.numbers[string(c.callchain)]; known && len(c.callchain) > 0 {
		return number
	}
	functions := c.functions
	if functions == nil {
		functions = k.namesOf(c.callchain)
	}
	if len(functions) == 0 {
		return 0
	}
	if k.numbers == nil || len(k.numbers) >= record.MostKernelStacks-2 {
		k.numbers, k.last = map[string]int32{}, 0
	}
	names := strings.Join(functions, "\x00") + "\x00"
	number, known := k.numbers[names]
	if !known {
		k.last++
		number, k.numbers[names] = k.last, k.last
		out.add(&record.Record{Kind: record.Kernel, Time: now, Other: number, Body: []byte(names)})
	}
	k.numbers[string(c.callchain)] = number
	return number
}
