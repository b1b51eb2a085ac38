package code

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"probesh/internal/binary/elffile"
)

// Dangers is a set of the things that a program may do, which would make a
// kernel return probe harm it if they happened while the probe waits.
type Dangers uint8

// The dangers, with those first that are quickest to look for.
const (
	// Catching is the catching of exceptions or panics, whose unwinder stops at
	// the kernel's trampoline.
	Catching Dangers = 1 << iota
	// Cancelling is that of threads, which unwinds them too.
	Cancelling
	// Switching is a change of stacks. The kernel takes a thread's returns to
	// come in order, and kills the program if they do not.
	Switching
	// ReadingCaller is a jump to a function that goes by its return address.
	ReadingCaller

	AllDangers = Catching | Cancelling | Switching | ReadingCaller
)

// Each yields the members of the set.
func (d Dangers) Each() iter.Seq[Dangers] {
	return func(yield func(Dangers) bool) {
		for one := Catching; one <= ReadingCaller; one <<= 1 {
			if d&one != 0 && !yield(one) {
				return
			}
		}
	}
}

// Evidence returns what the file shows of one danger, as words to follow its
// name, or "" if it shows nothing. The C and C++ libraries offer all of these
// things, so only a file that uses them counts.
func (p *Program) Evidence(danger Dangers) string {
	known, ok := p.evidence.Load(danger)
	if !ok {
		known, _ = p.evidence.LoadOrStore(danger, p.findEvidence(danger))
	}
	text, _ := known.(string)
	return text
}

func (p *Program) findEvidence(danger Dangers) (evidence string) {
	var damage error
	defer func() {
		if damage != nil {
			evidence = "cannot be read in full"
		}
	}()
	defer p.file.Guard(&damage)()
	switch {
	case IsRuntime(p.file):
	case p.runtime().hasGo:
		return "has Go code, which moves and switches stacks"
	case danger == Catching:
		return p.catchEvidence()
	case danger == Cancelling && p.uses("pthread_cancel") != "":
		return "cancels threads"
	case danger == Switching:
		return p.switchEvidence()
	case danger == ReadingCaller:
		if name := p.callerReader(); name != "" {
			return "may jump to " + name + ", which goes by its return address"
		}
	}
	return ""
}

func (p *Program) catchEvidence() string {
	catcher := p.uses("__cxa_begin_catch", "_Unwind_RaiseException", "_Unwind_DeleteException", "objc_begin_catch")
	if catcher == "" || p.runtime().exceptionFree {
		return ""
	}
	return "catches exceptions"
}

func (p *Program) switchEvidence() string {
	name := p.uses("swapcontext", "setcontext", "makecontext", "jump_fcontext", "ontop_fcontext",
		"libucontext_swapcontext", "libucontext_setcontext")
	if name != "" {
		return "switches stacks with " + name
	}
	// A fiber can be started in a signal's handler, and then be resumed by longjmp.
	if p.uses("sigaltstack") != "" && p.uses("sigsuspend", "raise", "pthread_kill") != "" &&
		p.uses("longjmp", "_longjmp", "siglongjmp", "__longjmp_chk") != "" {
		return "may switch stacks with sigaltstack and longjmp"
	}
	for addr := range p.stackSwitches() {
		if !p.isRuntimePart(addr) {
			return "switches stacks in " + p.describe(addr)
		}
	}
	return ""
}

// StartsPrograms reports whether the file has the means to run another program.
func (p *Program) StartsPrograms() bool {
	return p.runtime().hasGo || !IsRuntime(p.file) && p.uses("execve", "execv", "execvp", "execvpe", "execl", "execlp",
		"execle", "fexecve", "execveat", "posix_spawn", "posix_spawnp", "system", "popen") != ""
}

// uses returns the first of the names that the file imports or, as a static
// program does, holds itself.
func (p *Program) uses(names ...string) string {
	var unreadable error
	defer p.file.Guard(&unreadable)()
	table, err := p.file.Dynsym()
	if deps, _ := p.file.Dependencies(); len(deps.Needed) == 0 && IsProgram(p.file) {
		table, err = p.file.Symtab()
	}
	if err != nil {
		return ""
	}
	for _, name := range names {
		if slices.ContainsFunc(table.Containing(name), func(i int) bool { return table.PeekName(i) == name }) {
			return name
		}
	}
	return ""
}

// IsRuntime reports whether a file is the loader, or one of the libraries that
// come with the compiler and the C library.
func IsRuntime(file *elffile.File) bool {
	deps, _ := file.Dependencies() // a damaged list shows nothing
	return IsRuntimeName(deps.Name)
}

// IsRuntimeName is IsRuntime for the name of a library's file.
func IsRuntimeName(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return strings.HasPrefix(stem, "ld-") || slices.Contains([]string{
		"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s", "libstdc++", "libc++", "libc++abi", "libunwind",
	}, stem)
}

// isRuntimePart reports whether addr is in one of the functions of those
// libraries that a static link brings in, and that set the stack pointer or
// read a return address as their job.
func (p *Program) isRuntimePart(addr uint64) bool {
	name := strings.TrimLeft(p.symbols.Name(addr), "_")
	prefixes := []string{"Unwind_", "uw_", "dl_", "libc_", "longjmp", "setjmp", "sigsetjmp", "clone", "unmapself", "vfork"}
	begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == "start" || slices.ContainsFunc(prefixes, begins)
}

// describe names the function that holds addr.
func (p *Program) describe(addr uint64) string {
	if name := p.symbols.Name(addr); name != "" {
		return name
	}
	offset, _ := p.file.OffsetOf(addr)
	return fmt.Sprintf("the code at offset %#x", offset)
}
