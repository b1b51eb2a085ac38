package wire

import "probesh/internal/binary/machine"

// LookUp asks for the ELF files of a process that only root may see: for what a Name
// means in a process, or else for what is at some Paths under /proc/PID.
type LookUp struct {
	PID   int32
	Name  string
	Paths []string
}

// ReadCode asks for up to MaxCodePiece bytes of such a file.
type ReadCode struct {
	File   machine.File
	Offset int64
}

// MaxCodePiece is small enough not to hold up events for long.
const MaxCodePiece = 1 << 20
