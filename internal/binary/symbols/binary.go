package symbols

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/code"
	"probesh/internal/binary/debugfile"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/gotable"
	"probesh/internal/binary/machine"
)

// ErrNoDWARF is wrapped by the error for a file that has no debug information.
var ErrNoDWARF = errors.New("no debug information")

// Binary is a program or library with its debug file. It is safe for concurrent use.
type Binary struct {
	File *elffile.File

	library   *Library
	finder    debugfile.Finder
	golang    *gotable.Table // nil unless it is a Go program
	goRuntime GoRuntime
	frames    *cfi.Table
	program   *code.Program
	// refused says why a debug file that is installed was not used.
	refused error

	// known is replaced once, if debuginfod supplies a debug file.
	known    atomic.Pointer[catalog]
	fetching sync.Mutex
	fetched  error // what debuginfod said, once it has been asked in vain

	selections func() map[uint64][]*candidate
}

func newBinary(library *Library, f *elffile.File, given string) (_ *Binary, err error) {
	defer f.Guard(&err)()
	b := &Binary{File: f, library: library, finder: library.finder(given)}
	b.golang, _ = gotable.Find(f)
	b.goRuntime = newGoRuntime(f, b.golang)
	b.frames = cfi.New(f, func() *elffile.File { return b.known.Load().debug })
	b.program = code.New(f, b.frames, b.partsAt)
	b.selections = sync.OnceValue(b.findSelections)

	var debug *elffile.File
	if given != "" {
		if debug, err = b.finder.InGiven(f); err != nil && !errors.Is(err, debugfile.ErrNotFound) {
			return nil, err
		}
	} else if !hasDWARF(f) {
		if debug, err = b.finder.Unasked(f); err != nil && !errors.Is(err, debugfile.ErrNotFound) {
			b.refused = err
		}
	}
	return b, b.use(debug)
}

func (b *Binary) use(debug *elffile.File) error {
	c, err := newCatalog(b, debug)
	if err == nil {
		b.known.Store(c)
	}
	return err
}

func hasDWARF(f *elffile.File) bool {
	_, ok := f.Section(".debug_info")
	return ok
}

// debugIsCurrent reports whether opening the file again would find the same debug file.
func (b *Binary) debugIsCurrent() bool {
	if debug := b.known.Load().debug; debug != nil {
		// It may be on either machine.
		return machine.Unchanged(machine.Local{}, debug) || machine.Unchanged(b.library.Files(), debug)
	}
	if hasDWARF(b.File) {
		return true
	}
	// An error may have led the user to install one.
	debug, err := b.finder.Unasked(b.File)
	if err == nil {
		debug.Close()
	}
	return err != nil
}

// Frames returns the file's call frame information.
func (b *Binary) Frames() *cfi.Table { return b.frames }

// Code returns the file's machine code.
func (b *Binary) Code() *code.Program { return b.program }

// DWARF returns the file's debug information, from debuginfod if need be.
// Without any, the error wraps ErrNoDWARF and says how to get it.
func (b *Binary) DWARF() (*dwarfinfo.Data, error) {
	c, err := b.complete()
	switch {
	case c.dwarf != nil:
		return c.dwarf, nil
	case err != nil:
		return nil, fmt.Errorf("%s has %w, and %w", b.File.Path, ErrNoDWARF, err)
	}
	return nil, fmt.Errorf("%s has %w; build it with -g, or %s", b.File.Path, ErrNoDWARF, b.debugAdvice())
}

// LineAt returns the source line of the instruction at addr, if what is on
// this machine tells. It never waits for a download.
func (b *Binary) LineAt(addr uint64) (position dwarfinfo.Position, ok bool) {
	var unreadable error // then the line is not known
	defer b.File.Guard(&unreadable)()
	if data := b.known.Load().dwarf; data != nil {
		position, unreadable = data.LineAt(addr)
	}
	if position.Line == 0 && b.golang.Covers(addr) {
		position.File, position.Line = b.golang.LineAt(addr)
	}
	return position, position.Line > 0
}

// InlinedCall is a call that the compiler replaced by the function's code.
type InlinedCall struct {
	Function string
	// From is the line of the call, or zero.
	From dwarfinfo.Position
}

// InlinedAt returns the calls that are inlined at addr, innermost first, if what is
// on this machine tells.
func (b *Binary) InlinedAt(addr uint64) (inlined []InlinedCall) {
	data := b.known.Load().dwarf
	if data == nil {
		return b.inlinedInGo(addr)
	}
	copies, _ := data.InlinedAt(addr) // what cannot be read is not known
	for _, f := range copies {
		from, _ := f.CalledAt()
		inlined = append(inlined, InlinedCall{nameOf(f).Short(), from})
	}
	return inlined
}

// DebugPlace returns the debug file, package or folder that the user gave for the file, if any.
func (b *Binary) DebugPlace() string { return b.finder.Given }

// complete returns the catalog, after asking debuginfod if there is no debug
// file yet. The error says why that failed, unless the servers just lack it.
func (b *Binary) complete() (*catalog, error) {
	b.fetching.Lock()
	defer b.fetching.Unlock()
	if c := b.known.Load(); c.debug == nil && c.dwarf == nil && b.fetched == nil {
		debug, interrupted, err := b.download(b.File.BuildID)
		if interrupted {
			return c, err
		} else if err == nil {
			err = b.use(debug)
		}
		b.fetched = err
	}
	if errors.Is(b.fetched, debugfile.ErrNotFound) {
		return b.known.Load(), nil
	}
	return b.known.Load(), b.fetched
}

func (b *Binary) download(buildID string) (debug *elffile.File, interrupted bool, err error) {
	if !debugfile.HasServers() {
		return nil, false, debugfile.ErrNotFound
	}
	transfer := b.library.startDownload(b.File.Path)
	defer transfer.End()
	debug, err = b.finder.Download(buildID, transfer)
	return debug, err != nil && transfer.Context.Err() != nil, err
}

// readDWARF returns the debug information in owner, which is the file or its debug file.
func (b *Binary) readDWARF(owner *elffile.File) *dwarfinfo.Data {
	return dwarfinfo.New(owner, dwarfinfo.Links{
		Alternate: func(path, buildID string) (*elffile.File, error) { return b.alternate(owner, path, buildID) },
		Split:     b.finder.SplitPaths(b.File, owner),
	})
}

// alternate finds the file into which dwz moved part of owner's DWARF.
func (b *Binary) alternate(owner *elffile.File, path, buildID string) (*elffile.File, error) {
	alt, local := b.finder.Alternate(owner, path, buildID)
	if local == nil {
		return alt, nil
	}
	alt, _, err := b.download(buildID)
	switch {
	case !errors.Is(err, debugfile.ErrNotFound):
		return alt, err
	case !errors.Is(local, debugfile.ErrNotFound):
		return nil, local
	}
	return nil, fmt.Errorf("part of the debug information of %s is in %s (build-id %s), which is missing; "+
		"install it, or put it beside %s", b.File.Path, path, buildID, owner.Path)
}

// debugAdvice says how to get a debug file, as the end of a sentence.
func (b *Binary) debugAdvice() string {
	advice := "install its debug package, or give its debug file with debug= or --debug"
	switch {
	case b.File.BuildID == "":
	case !debugfile.HasServers():
		advice += ", or set $DEBUGINFOD_URLS to a debuginfod server (build-id " + b.File.BuildID + ")"
	default:
		advice += " (debuginfod has none for build-id " + b.File.BuildID + ")"
	}
	if b.refused != nil {
		advice += "\n" + b.refused.Error()
	}
	return advice
}
