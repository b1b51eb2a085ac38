package stacks

import (
	"path/filepath"
	"slices"
	"sync"

	"probesh/internal/binary/symbols"
	"probesh/internal/kernel/procfs"
)

// modules holds the files that stacks have passed through.
type modules struct {
	library   *symbols.Library
	preferred []Preferred
	// debugPlaces are searched for the debug file of any module.
	debugPlaces []string
	byFile      map[fileKey]*module
}

// Preferred is a file that is already open, such as a probed one.
type Preferred struct {
	*symbols.Binary
	// Path and Inodes are what a mapping of it may show. The numbers differ on overlayfs.
	Path   string
	Inodes [2]uint64
}

type fileKey struct {
	path  string
	inode uint64
}

// module is one mapped file.
type module struct {
	path   string
	binary *symbols.Binary // nil if the file cannot be read
	// withNames returns the binary with the best debug file, which may take long to find.
	withNames func() *symbols.Binary
	places    map[placeKey]*place
}

type placeKey struct {
	offset    uint64
	afterCall bool
}

// prefer reports whether binary is new.
func (m *modules) prefer(binary Preferred) bool {
	if slices.Contains(m.preferred, binary) {
		return false
	}
	m.preferred = append(m.preferred, binary)
	clear(m.byFile)
	return true
}

// AddDebugPlaces has debug files looked for in more packages or folders.
func (u *Unwinder) AddDebugPlaces(places []string) {
	if len(places) > 0 {
		u.modules.debugPlaces = append(u.modules.debugPlaces, places...)
		clear(u.modules.byFile)
		u.forgetAddresses()
	}
}

// placeAt describes an address in the mapping of a file.
func (m *modules) placeAt(pid int32, mapping Mapping, pc uint64, afterCall bool) *place {
	file := fileKey{mapping.Path, mapping.Inode}
	mod := m.byFile[file]
	if mod == nil {
		mod = m.open(pid, file)
		m.byFile[file] = mod
	}
	key := placeKey{pc - mapping.Start + mapping.Offset, afterCall}
	if mod.places[key] == nil {
		mod.places[key] = newPlace(mod, key.offset, afterCall)
	}
	return mod.places[key]
}

func (m *modules) open(pid int32, file fileKey) *module {
	mod := &module{path: file.path, places: map[placeKey]*place{}}
	if file.path == procfs.VDSO {
		mod.binary, _ = m.library.OpenVDSO() // without it, stacks end there
		mod.withNames = func() *symbols.Binary { return mod.binary }
		return mod
	}
	debugPlaces := slices.Clone(m.debugPlaces)
	for _, binary := range slices.Backward(m.preferred) {
		if m.confirm(binary, file) {
			mod.binary, mod.withNames = binary.Binary, func() *symbols.Binary { return binary.Binary }
			return mod
		}
		if given := binary.DebugPlace(); given != "" && !slices.Contains(debugPlaces, given) {
			debugPlaces = append(debugPlaces, given)
		}
	}
	mod.binary = openMapped(m.library, file, "")
	if mod.binary == nil {
		mod.binary = openThrough(m.library, pid, file)
	}
	// The package or folder that was given for a probed file may serve its callers too.
	mod.withNames = sync.OnceValue(func() *symbols.Binary {
		for _, given := range debugPlaces {
			if binary := openMapped(m.library, file, given); binary != nil {
				return binary
			}
		}
		return mod.binary
	})
	return mod
}

// confirm finds out whether a mapped file is a preferred one. Under another path it may
// be the same file in a container, or another with the same number, as on btrfs.
func (m *modules) confirm(binary Preferred, file fileKey) bool {
	path, id := binary.Path, binary.File.ID
	if !slices.Contains(binary.Inodes[:], file.inode) || filepath.Base(path) != filepath.Base(file.path) {
		return false
	}
	if path == file.path {
		return true
	}
	found, _ := m.library.Files().Existing(file.path)
	isLookAlike := len(found) == 1 && found[0].ID.Inode == id.Inode && found[0].ID != id
	return !isLookAlike
}

// openMapped returns the very file that was mapped, or nil: one that has replaced it
// would give wrong names.
func openMapped(library *symbols.Library, file fileKey, debug string) *symbols.Binary {
	binary, err := library.Open(file.path, debug)
	if err != nil || !isSameInode(binary.File.ID.Inode, file.inode) {
		return nil
	}
	return binary
}
