package elffile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"strings"
)

// Guard turns a fault on a mapping, or a parser's panic on damaged data, into
// an error about this file. It covers the calling goroutine until the
// function returns:
//
//	defer f.Guard(&err)()
func (f *File) Guard(err *error) func() {
	previous := debug.SetPanicOnFault(true)
	return func() {
		debug.SetPanicOnFault(previous)
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			*err = fmt.Errorf("%s or its debug file was truncated while it was being read; resolve it again once it is complete",
				f.Path)
		default:
			*err = f.Damaged("%v", cause)
		}
	}
}

// Damaged returns the error for contents that break the format.
func (f *File) Damaged(format string, args ...any) error {
	return fmt.Errorf("%s is damaged (%s); rebuild or reinstall it", f.Path, fmt.Sprintf(format, args...))
}

func (f *File) truncated() error {
	return fmt.Errorf("%s is truncated: its headers describe more than its %d bytes; copy or build it again",
		f.Path, len(f.data))
}

func unsupported(path, what string) error {
	return fmt.Errorf("%s is %s; only 64-bit x86-64 and arm64 files can be read", path, what)
}

func openError(path string, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot read %s: %w; run as a user who may read it", path, err)
	}
	return fmt.Errorf("cannot open %s: %w; check the path", path, err)
}

const giveBinary = "give a compiled program or a shared library"

func checkRegular(path string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return fmt.Errorf("%s is a directory, not an ELF file; %s", path, giveBinary)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file, so not an ELF file; %s", path, giveBinary)
	case info.Size() == 0:
		return fmt.Errorf("%s is empty, not an ELF file; %s", path, giveBinary)
	}
	return nil
}

// notELF says what the file is instead, for the kinds that people mistake for
// a program or a library.
func notELF(path string, data []byte) error {
	head := data[:min(len(data), 1024)]
	switch {
	case bytes.HasPrefix(head, []byte("#!")):
		return fmt.Errorf("%s is a #! script, not an ELF file; give its interpreter%s or the program that it starts",
			path, interpreterOf(head))
	case bytes.HasPrefix(head, []byte("!<arch>")):
		return fmt.Errorf("%s is a static archive, not an ELF file; give the program that it was linked into", path)
	case bytes.Contains(head, []byte("GNU ld script")),
		bytes.HasPrefix(head, []byte("INPUT")), bytes.HasPrefix(head, []byte("GROUP")):
		return fmt.Errorf("%s is a linker script, not an ELF file; "+
			"give the library's name without a folder, or the file that the script names", path)
	}
	return fmt.Errorf("%s is not an ELF file; %s", path, giveBinary)
}

// interpreterOf returns " (NAME)" for the program that a #! line runs.
func interpreterOf(script []byte) string {
	line, _, _ := strings.Cut(string(script[2:]), "\n")
	for _, word := range strings.Fields(line) {
		if !strings.HasSuffix(word, "/env") && !strings.HasPrefix(word, "-") {
			return fmt.Sprintf(" (%q)", word)
		}
	}
	return ""
}
