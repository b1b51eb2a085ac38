// Package machine is the one way to the files of the traced machine, which may
// be this one or another at the end of a slow link.
package machine

import (
	"errors"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/jit"
)

// Files is a view of a machine's files, with the folder and the search paths
// of a program started there. Each call may cost a round trip, so each does a
// whole job. It is safe for concurrent use.
type Files interface {
	// Arch is the architecture of the machine's programs.
	Arch() elffile.Arch
	// Find returns the file that a path, a library's name or a program's
	// stands for. A path is found even if nothing is there: Open says so.
	Find(name string) (Match, error)
	// FindIn returns the file that a library's or a program's name, or an absolute path,
	// means to a living process. The path is empty if the process has no such file.
	FindIn(pid int32, name string) (Match, error)
	// Existing returns, in their order, those of paths that are regular files.
	Existing(paths ...string) ([]File, error)
	// Open reads an ELF file. The result has the path and the identity that
	// the file has on the machine, wherever its bytes came from.
	Open(file File) (*elffile.File, error)
	// Needed returns the paths of the libraries that a file depends on,
	// leaving out those that cannot be found.
	Needed(needs filesearch.Needs) ([]string, error)
	// CompleteName returns, sorted, the libraries and programs whose names begin with prefix.
	CompleteName(prefix string) []string
	// CompletePath returns the paths that continue prefix within its folder,
	// with a slash after each folder.
	CompletePath(prefix string) []string
	// VDSO returns the ELF file that the kernel maps into every process.
	VDSO() ([]byte, error)
	// GeneratedNames reads on in a file in which a process names the code that it generates.
	// Most have none, which reads as empty.
	GeneratedNames(NamesRequest) (jit.Batch, error)
}

// File is one version of a file on a machine.
type File struct {
	Path string
	ID   elffile.Identity // zero if nothing is at Path
	// CopiesIn may name a place for debug files on this machine. A copy of the
	// file that is there saves Open from fetching it from another.
	CopiesIn string
}

// Match is what a name stands for.
type Match struct {
	// File has the path by which a process's mappings would name it.
	File
	// FoundAt is where the search came upon it, which may be a link or a relative path.
	FoundAt string
	// Denied says that the user may not look there, so that nothing is known of the file.
	Denied bool
}

// UnreachableError says that the machine could not be asked, as opposed to an answer of no.
type UnreachableError struct{ Err error }

func (e UnreachableError) Error() string { return e.Err.Error() }
func (e UnreachableError) Unwrap() error { return e.Err }

// IsUnreachable reports whether err is, or wraps, an UnreachableError.
func IsUnreachable(err error) bool { return errors.As(err, new(UnreachableError)) }

// Unchanged reports whether f's path on a machine still leads to that very version of it.
func Unchanged(files Files, f *elffile.File) bool {
	found, _ := files.Existing(f.Path) // what cannot be seen may have changed
	return len(found) == 1 && found[0].ID == f.ID
}
