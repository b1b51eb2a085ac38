package stacks

import "probesh/internal/binary/symbols"

// OpenForeign opens the files that a living process maps, and that their paths do not lead
// to here: those of a container, and deleted ones. They can be reached only through the
// process, which may be gone by the time that a stack needs them.
func OpenForeign(library *symbols.Library, pid int32, code []Mapping) (foreign []Preferred) {
	paths := make([]string, len(code))
	for i, m := range code {
		paths[i] = m.Path
	}
	here := map[fileKey]bool{}
	found, _ := library.Files().Existing(paths...) // if that fails, so does what follows
	for _, file := range found {
		here[fileKey{file.Path, file.ID.Inode}] = true
	}
	for _, m := range code {
		file := fileKey{m.Path, m.Inode}
		if here[file] || !m.isFile() {
			continue
		}
		here[file] = true
		if binary := openThrough(library, pid, file); binary != nil {
			binary.FunctionAt(binary.File.Entry) // which finds its debug file
			foreign = append(foreign, Preferred{Binary: binary, Path: m.Path, Inodes: [2]uint64{m.Inode}})
		}
	}
	return foreign
}

// openThrough returns the file that a living process has mapped, or nil.
func openThrough(library *symbols.Library, pid int32, file fileKey) *symbols.Binary {
	match, err := library.Files().FindIn(pid, file.path)
	if err != nil || match.Path == "" || !isSameInode(match.ID.Inode, file.inode) {
		return nil
	}
	binary, _ := library.Open(match.Path, "")
	return binary
}

// OpenMapped returns the very file that a process maps under a path, or nil.
func OpenMapped(library *symbols.Library, pid int32, path string, inode uint64) *symbols.Binary {
	if binary := openMapped(library, fileKey{path, inode}, ""); binary != nil {
		return binary
	}
	return openThrough(library, pid, fileKey{path, inode})
}

// isSameInode allows for overlayfs, which may put the number of a layer in the high bits
// of what stat gives.
func isSameInode(stat, mapped uint64) bool { return uint32(stat) == uint32(mapped) }
