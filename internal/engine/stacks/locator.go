package stacks

import (
	"strings"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/kernel/procfs"
	"probesh/internal/trace"
)

// How much is remembered of processes, which may come and go without end.
const (
	maxLayouts  = 1024
	maxPerfMaps = 64
	maxLinks    = 1 << 16
)

// locator finds the link for an address in a process.
type locator struct {
	modules modules
	// masks strip the signature that arm64's pointer authentication puts above an
	// address. How many bits an address has depends on how the kernel was built.
	masks []uint64

	process Process
	layout  *layout // the process's

	layouts  map[any]*layout
	perfMaps map[int32]*perfMap
	unfiled  map[string]*place // the places that are in no file
	links    map[linkKey]*link
	linked   uint32 // how many links there have ever been
}

// layout holds the links that have been found in one set of mappings, by address.
type layout struct{ returns, others map[uint64]*link }

func newLocator(library *symbols.Library) locator {
	l := locator{modules: modules{library: library, byFile: map[fileKey]*module{}}}
	l.forgetAddresses()
	return l
}

func masksOf(arch elffile.Arch) []uint64 {
	if arch == elffile.ARM64 {
		return []uint64{1<<48 - 1, 1<<47 - 1, 1<<42 - 1, 1<<39 - 1, 1<<36 - 1, 1<<52 - 1}
	}
	return []uint64{1<<64 - 1}
}

func (l *locator) forgetAddresses() {
	l.layouts, l.perfMaps = map[any]*layout{}, map[int32]*perfMap{}
	l.unfiled, l.links = map[string]*place{}, map[linkKey]*link{}
}

func (l *locator) forgetExcess() {
	if len(l.links) > maxLinks {
		l.forgetAddresses()
	}
}

// enter makes the addresses that follow those of a process.
func (l *locator) enter(process Process) {
	l.process, l.layout = process, l.layouts[process.Layout]
	if l.layout != nil {
		return
	}
	if len(l.layouts) == maxLayouts {
		clear(l.layouts)
	}
	l.layout = &layout{returns: map[uint64]*link{}, others: map[uint64]*link{}}
	l.layouts[process.Layout] = l.layout
}

// inMappings returns the link for an address in a file's code or the kernel's, or nil.
func (l *locator) inMappings(signed uint64, afterCall bool) *link {
	known := l.layout.others
	if afterCall {
		known = l.layout.returns
	}
	for _, mask := range l.masks {
		if found := known[signed&mask]; found != nil {
			return found
		}
	}
	for _, mask := range l.masks {
		pc := signed & mask
		if mapping, ok := l.process.MappingAt(pc); ok && !holdsGeneratedCode(mapping) {
			known[pc] = l.linkAt(l.modules.placeAt(l.process.PID, mapping, pc, afterCall), pc)
			return known[pc]
		}
	}
	return nil
}

// holdsGeneratedCode reports whether a mapping is memory that a program, or a uprobe, writes code to.
func holdsGeneratedCode(m Mapping) bool {
	return !m.isFile() && m.Path != procfs.VDSO ||
		strings.HasPrefix(m.Path, "/memfd:") || strings.HasPrefix(m.Path, "/dev/zero")
}

// inGeneratedCode returns the link for an address that is in no file, or nil.
func (l *locator) inGeneratedCode(signed uint64, afterCall bool) *link {
	if found := l.namedInPerfMap(signed, afterCall); found != nil {
		return found
	}
	if !l.process.Complete {
		return nil // it may be in a library, where the frame pointer cannot be trusted
	}
	return l.guessAt(signed & l.masks[0])
}

func (l *locator) namedInPerfMap(signed uint64, afterCall bool) *link {
	pid := l.process.PID
	if l.perfMaps[pid] == nil {
		if len(l.perfMaps) == maxPerfMaps {
			clear(l.perfMaps)
		}
		l.perfMaps[pid] = &perfMap{pid: pid, looked: map[uint64]lookup{}}
	}
	for _, mask := range l.masks {
		pc := signed & mask
		within := pc
		if afterCall {
			within--
		}
		if name := l.perfMaps[pid].nameAt(l.modules.library.Files(), within); name != "" {
			return l.linkAt(l.unfiledPlace(name), pc)
		}
	}
	return nil
}

func (l *locator) guessAt(pc uint64) *link {
	guess := l.linkAt(l.unfiledPlace(""), pc)
	guess.isGuess = true
	return guess
}

// unfiledPlace returns the place for code that no file holds. Most of that keeps frame pointers.
func (l *locator) unfiledPlace(name string) *place {
	if l.unfiled[name] == nil {
		entry := func() trace.StackEntry { return trace.StackEntry{Function: name} }
		l.unfiled[name] = &place{entry, way{by: byFramePointer}}
	}
	return l.unfiled[name]
}

func (l *locator) linkAt(p *place, pc uint64) *link {
	key := linkKey{p, pc}
	found := l.links[key]
	if found == nil {
		l.linked++
		found = &link{place: p, address: pc, number: l.linked}
		l.links[key] = found
	}
	return found
}
