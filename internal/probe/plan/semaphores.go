package plan

import (
	"debug/elf"
	"fmt"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// doubtSemaphores notes a marker that the kernel may fail to switch on. It sets a
// semaphore in the first writable mapping of its page, and lld packs segments so that
// the one before, which the loader has yet to make read-only, can map that page too.
func doubtSemaphores(plan *probe.Plan, sym *symbols.Symbol) {
	const smallPage, largePage = 4 << 10, 64 << 10
	const outcome = "so in a program that starts after arming the kernel sets the wrong copy, and the marker stays off; " +
		"attach to the program once it runs, or link it with -Wl,-z,separate-loadable-segments"
	file := sym.Binary.File
	for _, entry := range sym.Entries {
		switch {
		case entry.Semaphore == 0:
		case isMappedTwice(file, entry.Semaphore, smallPage):
			plan.Doubt = fmt.Sprintf("the page with the semaphore of %s is mapped twice, %s", sym.Name, outcome)
			plan.Warnings = append(plan.Warnings, plan.Doubt)
			return
		case file.Arch == elffile.ARM64 && isMappedTwice(file, entry.Semaphore, largePage):
			plan.Doubt = fmt.Sprintf("if this kernel's pages are larger than 4 KB, "+
				"the one with the semaphore of %s may be mapped twice, %s", sym.Name, outcome)
		}
	}
}

// isMappedTwice reports whether the last page of a writable segment reaches past
// its end to a file offset.
func isMappedTwice(file *elffile.File, offset, page uint64) bool {
	for _, segment := range file.Segments() {
		end := segment.Off + segment.Filesz
		writable := segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W != 0
		if writable && end <= offset && (end-1)/page == offset/page {
			return true
		}
	}
	return false
}
