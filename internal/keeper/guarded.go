package keeper

import (
	"fmt"
	"slices"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/machine"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// lookUp finds files that only root may see: those of another user's process, and deleted
// libraries. It tells only of ELF files, and only by way of a process.
func lookUp(request wire.FileQuery) ([]machine.Match, error) {
	if request.Name != "" {
		match, err := machine.Local{}.FindIn(request.PID, request.Name)
		return keepCode([]machine.Match{match}), err
	}
	var matches []machine.Match
	for _, path := range request.Paths {
		if _, _, ok := procfs.SplitPath(path); ok {
			match, _ := machine.Local{}.Find(path) // a path is always found
			matches = append(matches, match)
		}
	}
	return keepCode(matches), nil
}

func keepCode(matches []machine.Match) []machine.Match {
	return slices.DeleteFunc(matches, func(match machine.Match) bool {
		isRegular, _ := machine.Local{}.Existing(match.FoundAt) // merely opening a device can act on it
		if len(isRegular) == 0 {
			return true
		}
		_, isELF := elffile.Peek(match.FoundAt)
		return !isELF
	})
}

// readCode returns a piece of a file that lookUp found.
func readCode(request wire.FilePiece) (piece []byte, err error) {
	found, _ := lookUp(wire.FileQuery{Paths: []string{request.File.Path}})
	if len(found) == 0 {
		return nil, fmt.Errorf("%s is no program or library of a running process", request.File.Path)
	}
	f, err := elffile.Open(found[0].FoundAt)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	defer f.Guard(&err)()
	if f.ID != request.File.ID || request.Offset < 0 || request.Offset > f.ID.Size {
		return nil, fmt.Errorf("%s changed while it was being read; try again", request.File.Path)
	}
	rest := f.Contents()[request.Offset:]
	return slices.Clone(rest[:min(len(rest), wire.MaxCodePiece)]), nil
}
