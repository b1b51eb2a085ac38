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
	maxLayouts        = 1024
	maxGenerators     = 64
	maxGeneratedBytes = 128 << 20
	maxLinks          = 1 << 16
)

// locator finds the link for an address in a process.
type locator struct {
	modules modules
	// masks strip the signature that arm64's pointer authentication puts above an
	// address. How many bits an address has depends on how the kernel was built.
	masks []uint64
	arch  elffile.Arch

	process Process
	time    int64   // of the sample
	layout  *layout // the process's

	layouts    map[any]*layout
	generators map[int32]*generatedCode
	links      map[linkKey]*link
	linked     uint32 // how many links there have ever been
}

// layout holds the links that have been found in one set of mappings, by address.
type layout struct {
	returns, others map[uint64]*link
	// dumpSoughtFor is the last process whose jitdump file was looked for in the mappings.
	dumpSoughtFor int32
}

func newLocator(library *symbols.Library) locator {
	l := locator{modules: modules{library: library, byFile: map[fileKey]*module{}}}
	l.generators = map[int32]*generatedCode{}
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
	l.layouts, l.links = map[any]*layout{}, map[linkKey]*link{}
}

func (l *locator) forgetExcess() {
	if len(l.links) > maxLinks {
		l.forgetAddresses()
	}
}

// enter makes the addresses that follow those of a process at a time.
func (l *locator) enter(process Process, time int64) {
	l.time = time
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

// inGeneratedCode returns the link for an address that is in no file, or nil. With
// mustBeNamed it is nil unless the process has named the address.
func (l *locator) inGeneratedCode(signed uint64, afterCall, mustBeNamed bool) *link {
	pc, code := l.unsigned(signed), l.generator()
	within := pc
	if afterCall {
		within--
	}
	mapping, mapped := l.process.MappingAt(pc)
	isInProbe := mapping.Path == uprobesPage || !mapped && isAtTheTop(pc)
	if isInProbe && !afterCall && l.process.Complete {
		return l.linkAt(inProbe, pc)
	}
	when := l.time
	if isInProbe { // it never gets a name, so the latest names need not be read
		when = 0
	}
	p, named := code.placeAt(within, when, l.arch)
	isCode := named || mapped && mapping.Path != uprobesPage
	if !named && mustBeNamed || !isCode && !l.process.Complete {
		return nil // it may be in a library, where the frame pointer cannot be trusted
	}
	found := l.linkAt(p, pc)
	found.isGuess = !isCode
	return found
}

// uprobesPage is where the kernel runs copies of probed instructions.
const uprobesPage = "[uprobes]"

// inProbe is the place of such a copy.
var inProbe = &place{
	entry: func() trace.StackEntry { return trace.StackEntry{Function: trace.ProbeFrame} },
	way:   way{by: byFramePointer},
}

// isAtTheTop reports whether an address is in the last pages of an address space. The kernel
// puts uprobesPage there, and does not report that mapping.
func isAtTheTop(address uint64) bool {
	const largestPage, smallestSpace = 1 << 16, 1 << 39
	end := address | (largestPage - 1) + 1
	return end >= smallestSpace && end&(end-1) == 0
}

// unsigned strips an address that may be in no known mapping.
func (l *locator) unsigned(signed uint64) uint64 {
	for _, mask := range l.masks {
		if _, ok := l.process.MappingAt(signed & mask); ok {
			return signed & mask
		}
	}
	return signed & l.masks[0]
}

func (l *locator) generator() *generatedCode {
	pid := l.process.PID
	if l.generators[pid] == nil {
		total := 0
		for _, other := range l.generators {
			total += other.bytes()
		}
		if len(l.generators) == maxGenerators || total > maxGeneratedBytes {
			clear(l.generators)
		}
		l.generators[pid] = &generatedCode{files: l.modules.library.Files(), pid: pid}
	}
	if l.layout.dumpSoughtFor != pid {
		l.layout.dumpSoughtFor = pid
		l.generators[pid].setDump(l.process.DumpPath())
	}
	return l.generators[pid]
}

// nowhere is the place of an address of which nothing is known.
var nowhere = &place{entry: func() trace.StackEntry { return trace.StackEntry{} }}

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
