package bystack

import (
	"path"
	"regexp"
	"slices"

	"probesh/internal/binary/allocators"
	"probesh/internal/trace"
)

// Flags and results that are the same on x86-64 and arm64.
const (
	mapAnonymous   = 0x20
	remapKeepsOld  = 0x4
	mappingFailure = ^uint64(0)
)

var (
	// systemFile matches the libraries whose mappings are threads' stacks, or an allocator's stock.
	systemFile = regexp.MustCompile(`^(libc[.-]|libpthread[.-]|ld-|lib\w*malloc)`)
	// systemFunction matches the same code where it is linked in, and Go's runtime.
	systemFunction = regexp.MustCompile(
		`^(_*(je|mi|tc|rjem)_|tcmalloc::|TCMalloc_|_*pthread_create|_dl_|(x|call)?_cgo_(sys_)?mmap|runtime\.sys[A-Z])`)
)

// isOwnMapping reports whether the program maps memory for itself, in a call of mmap outside any allocator's.
func (r *replay) isOwnMapping(event *trace.Event) bool {
	if flags, _ := number(event, allocators.Flags); flags&mapAnonymous == 0 {
		return false
	}
	if callerOf(event.Stack) == nil {
		return true
	}
	callers := event.Stack.Frames[1:]
	if file := callers[0].File; systemFile.MatchString(path.Base(file)) || r.mallocLibraries[file] {
		return false
	}
	return !slices.ContainsFunc(callers, func(f *trace.StackEntry) bool { return systemFunction.MatchString(f.Function) })
}

// finishMapping takes the return of mmap or mremap.
func (r *replay) finishMapping(m *memory, call *allocation, address uint64) {
	switch {
	case address == mappingFailure:
		for _, old := range call.oldRegions {
			m.addRegion(old)
		}
	case call.counts:
		m.addRegion(region{call.block, address})
	default:
		m.unmap(address, call.size) // it may lie over the program's own
	}
}

// beginRemap reports whether mremap was given a region of the program's own.
func beginRemap(m *memory, event *trace.Event, call *allocation) bool {
	start, _ := number(event, allocators.Frees)
	size, _ := number(event, allocators.OldSize)
	_, isOwn := m.regionAt(start)
	if flags, _ := number(event, allocators.Flags); flags&remapKeepsOld == 0 {
		call.oldRegions = m.unmap(start, size)
	}
	return isOwn
}
