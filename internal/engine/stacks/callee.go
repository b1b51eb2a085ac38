package stacks

import (
	"fmt"
	"path/filepath"
)

// NameOfCode names the function that a pointer leads to in a process. One without
// a symbol gets its file's name and its offset, and one in no file its address.
func (u *Unwinder) NameOfCode(pointer uint64, process Process) string {
	for _, mask := range masksOf(u.modules.library.Files().Arch()) {
		pc := pointer & mask
		mapping, ok := process.MappingAt(pc)
		if !ok || !mapping.isFile() {
			continue
		}
		offset := pc - mapping.Start + mapping.Offset
		if binary := u.modules.open(process.PID, fileKey{mapping.Path, mapping.Inode}).withNames(); binary != nil {
			if addr, ok := binary.File.AddressOf(offset); ok {
				return binary.CodeName(addr)
			}
		}
		return fmt.Sprintf("%s+%#x", filepath.Base(mapping.Path), offset)
	}
	return fmt.Sprintf("%#x", pointer)
}
