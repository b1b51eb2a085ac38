// Package symbols finds code by name: it gathers the linker symbols of one
// source function from a file and its debug file, and works out the sites at
// which each call of it is seen exactly once.
package symbols

import (
	"debug/elf"
	"fmt"
	"sync"

	"probesh/internal/binary/debugfile"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/machine"
	"probesh/internal/kernel/procfs"
)

// Options connects a Library to the user. Any field may be nil.
type Options struct {
	// Files is the traced machine's files; by default, this one's. Debug files
	// that the user names are always this machine's.
	Files machine.Files
	// Warn is told what may make a result differ from what the user meant.
	Warn func(format string, args ...any)
	// Download is called as a debug file begins to be fetched for a file.
	Download func(file string) Download
	// Unpack is called as a debug package begins to be read.
	Unpack func(path string) Download
}

// Download follows one transfer from debuginfod, or the reading of one package.
type Download = debugfile.Transfer

// Library opens files and keeps them open. It is safe for concurrent use.
type Library struct {
	options Options

	mu       sync.Mutex
	binaries map[binaryKey]*Binary
	warned   map[string]bool
}

type binaryKey struct{ path, debug string }

// NewLibrary returns an empty Library.
func NewLibrary(options Options) *Library {
	if options.Files == nil {
		options.Files = machine.Local{}
	}
	return &Library{options: options, binaries: map[binaryKey]*Binary{}, warned: map[string]bool{}}
}

// Files returns the files that the Library opens.
func (l *Library) Files() machine.Files { return l.options.Files }

// Open returns the file that a path, a library's name or a program's stands
// for. debug is its debug file or package, a folder that holds that, or empty.
// A file that has changed since it was last opened is read afresh.
func (l *Library) Open(file, debug string) (*Binary, error) {
	match, err := l.Files().Find(file)
	if err != nil {
		return nil, err
	}
	key := binaryKey{match.Path, filesearch.ExpandHome(debug)}
	l.mu.Lock()
	known := l.binaries[key]
	l.mu.Unlock()
	if known != nil && known.File.ID == match.ID && known.debugIsCurrent() {
		return known, nil
	}
	b, err := l.load(match.File, key.debug)
	if err != nil {
		return nil, err
	}
	// The one that this replaces stays mapped, for the Symbols that refer to it.
	l.mu.Lock()
	defer l.mu.Unlock()
	l.binaries[key] = b
	return b, nil
}

// OpenVDSO returns the library that the kernel maps into every process.
func (l *Library) OpenVDSO() (*Binary, error) {
	image, err := l.Files().VDSO()
	if err != nil {
		return nil, err
	}
	f, err := elffile.Parse(procfs.VDSO, image)
	if err != nil {
		return nil, err
	}
	return newBinary(l, f, "")
}

func (l *Library) load(file machine.File, debug string) (*Binary, error) {
	file.CopiesIn = debug
	f, err := l.Files().Open(file)
	if err != nil {
		return nil, err
	}
	if err := checkLoadable(f); err != nil {
		f.Close()
		return nil, err
	}
	b, err := newBinary(l, f, debug)
	if err != nil {
		f.Close()
	}
	return b, err
}

func checkLoadable(f *elffile.File) error {
	switch {
	case f.DebugOnly():
		return fmt.Errorf("%s is a debug file, which holds no code; "+
			"give the program or library itself, and this one with debug= or --debug", f.Path)
	case f.Type == elf.ET_REL:
		return fmt.Errorf("%s is an object file, which no process maps; give the program or library that it is linked into",
			f.Path)
	case f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN:
		return fmt.Errorf("%s is an ELF file of type %s; give a program or a shared library", f.Path, f.Type)
	}
	return nil
}

// warn shows each warning once.
func (l *Library) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.mu.Lock()
	seen := l.warned[text]
	l.warned[text] = true
	l.mu.Unlock()
	if !seen && l.options.Warn != nil {
		l.options.Warn("%s", text)
	}
}

// finder returns what looks for debug files, first in the place that the user has given.
func (l *Library) finder(given string) debugfile.Finder {
	return debugfile.Finder{Traced: l.Files(), Given: given, Unpack: l.options.Unpack, Warn: l.warn}
}

func (l *Library) startDownload(file string) Download {
	if l.options.Download == nil {
		return debugfile.Unwatched()
	}
	return l.options.Download(file)
}
