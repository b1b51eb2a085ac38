package wire

import "probesh/internal/binary/machine"

// The methods for files that only root may see.
const (
	LookUp   Method[FileQuery, []machine.Match] = "machine/lookup"
	ReadCode Method[FilePiece, []byte]          = "machine/read"
)

// FileQuery asks for the ELF files of a process that only root may see: for what a Name
// means in a process, or else for what is at some Paths under /proc/PID.
type FileQuery struct {
	PID   int32
	Name  string
	Paths []string
}

// FilePiece asks for up to MaxCodePiece bytes of such a file.
type FilePiece struct {
	File   machine.File
	Offset int64
}

// MaxCodePiece is small enough not to hold up events for long.
const MaxCodePiece = 1 << 20
