package code

import (
	"debug/elf"
	"slices"
	"strings"

	"probesh/internal/binary/elffile"
)

// runtimeFacts is what a whole file shows of the way that its code runs.
type runtimeFacts struct {
	hasGo        bool
	fixedAddress bool
	// exceptionFree says that no exception is meant to pass through its functions.
	exceptionFree bool
	// unwindsAnywhere says that unwinding can begin at any instruction: a signal's
	// handler may throw, as with -fnon-call-exceptions, or a thread be cancelled at once.
	unwindsAnywhere bool
}

func readRuntimeFacts(file *elffile.File) runtimeFacts {
	facts := runtimeFacts{fixedAddress: file.Type == elf.ET_EXEC}
	for _, name := range [...]string{".gopclntab", ".go.buildinfo", ".note.go.buildid"} {
		facts.hasGo = facts.hasGo || sectionSize(file, name) > 0
	}
	text, handlers := sectionSize(file, ".text"), sectionSize(file, ".gcc_except_table")
	switch {
	case facts.hasGo, text == 0:
	case IsProgram(file):
		// A program with no handler and no clean-up has no use for unwinding.
		facts.exceptionFree = handlers == 0
	default:
		// A C library has no handlers either, yet lets through the exceptions
		// of its callbacks. So much C++ without them was built with
		// -fno-exceptions, but perhaps for a stray file.
		const large, strayShare = 1 << 20, 1000
		facts.exceptionFree = text >= large && handlers < text/strayShare && needsCXX(file)
	}
	throwsAtFaults := imports(file, "signal", "sigaction") && !lacksSymbol(file, "__cxa_throw") && !facts.exceptionFree
	facts.unwindsAnywhere = throwsAtFaults || imports(file, "pthread_setcanceltype") && imports(file, "pthread_cancel")
	return facts
}

// IsProgram reports whether a file is a program, and not a library for others to load.
func IsProgram(file *elffile.File) bool {
	namesLoader := slices.ContainsFunc(file.Segments(), func(p elf.ProgHeader) bool { return p.Type == elf.PT_INTERP })
	deps, _ := file.Dependencies() // some libraries can be run too, and they have a name
	return file.Type == elf.ET_EXEC || namesLoader && deps.Name == ""
}

func sectionSize(file *elffile.File, name string) uint64 {
	if section, ok := file.Section(name); ok {
		return section.Size
	}
	return 0
}

func needsCXX(file *elffile.File) bool {
	dependencies, _ := file.Dependencies() // a damaged list shows nothing
	return slices.ContainsFunc(dependencies.Needed, func(name string) bool {
		return strings.HasPrefix(name, "libstdc++.") || strings.HasPrefix(name, "libc++.")
	})
}

// lacksSymbol reports whether name is known not to be among the dynamic symbols.
func lacksSymbol(file *elffile.File, name string) bool {
	var err error
	defer file.Guard(&err)()
	table, err := file.Dynsym()
	return err == nil && len(table.Containing(name)) == 0
}

// imports reports whether the file takes one of these functions from another.
func imports(file *elffile.File, names ...string) bool {
	var err error
	defer file.Guard(&err)()
	table, err := file.Dynsym()
	for i := 0; err == nil && i < table.Len(); i++ {
		if !table.At(i).Defined() && slices.Contains(names, table.PeekName(i)) {
			return true
		}
	}
	return false
}

// IsGo reports whether addr is in code of the Go toolchain. In a program that
// uses cgo, the C functions are those that .eh_frame describes.
func (p *Program) IsGo(addr uint64) bool { return p.runtime().hasGo && !p.frames.InEHFrame(addr) }

// ExceptionFree reports whether the file is built so that no exception is
// meant to pass through its functions.
func (p *Program) ExceptionFree() bool { return p.runtime().exceptionFree }
