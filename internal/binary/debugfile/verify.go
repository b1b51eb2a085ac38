package debugfile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"slices"

	"probesh/internal/binary/elffile"
)

// verify refuses the debug file of another build, whose addresses would put
// probes in the middle of other code.
func verify(f, debug *elffile.File) (err error) {
	defer debug.Guard(&err)()
	if f.Arch != debug.Arch {
		return anotherBuild(debug, f.Path, fmt.Sprintf("it is for %s, and the file is for %s", debug.Arch, f.Arch))
	}
	if f.BuildID != "" || debug.BuildID != "" {
		return hasBuildID(f.BuildID, f.Path)(debug)
	}
	link, crc, err := f.DebugLink()
	switch {
	case err != nil:
		return err
	case link != "" && crc32.ChecksumIEEE(debug.Contents()) == crc:
		return nil
	case link != "" && debug.DebugOnly():
		return anotherBuild(debug, f.Path, "its checksum is not the one in the file's debuglink")
	case !sameLayout(f, debug):
		return anotherBuild(debug, f.Path, "neither has a build-id, and their sections differ")
	}
	return nil
}

// isProven reports whether something ties a verified debug file to f's build,
// beyond their sections having the same places and sizes.
func isProven(f, debug *elffile.File) bool {
	link, _, _ := f.DebugLink()
	return f.BuildID != "" || link != "" || !debug.DebugOnly()
}

func hasBuildID(id, owner string) func(*elffile.File) error {
	return func(debug *elffile.File) error {
		if debug.BuildID == id {
			return nil
		}
		why := fmt.Sprintf("it has %s, and the file wants %s", describeBuild(debug), describeID(id))
		return anotherBuild(debug, owner, why)
	}
}

func anotherBuild(debug *elffile.File, owner, why string) error {
	return fmt.Errorf("%s is the debug file of another build than %s: %s; get the debug file of that very build",
		debug.Path, owner, why)
}

func describeBuild(f *elffile.File) string { return describeID(f.BuildID) }

func describeID(id string) string {
	if id == "" {
		return "no build-id"
	}
	return "build-id " + id
}

// sameLayout compares the loaded sections, and their code where both files have it.
func sameLayout(f, debug *elffile.File) bool {
	loaded := func(file *elffile.File) []*elffile.Section {
		notLoaded := func(s *elffile.Section) bool { return s.Flags&elf.SHF_ALLOC == 0 }
		return slices.DeleteFunc(slices.Clone(file.Sections()), notLoaded)
	}
	return slices.EqualFunc(loaded(f), loaded(debug), func(a, b *elffile.Section) bool {
		if a.Addr != b.Addr || a.Size != b.Size {
			return false
		}
		if a.Flags&elf.SHF_EXECINSTR == 0 || b.Type == elf.SHT_NOBITS {
			return true
		}
		ours, errA := a.Data()
		theirs, errB := b.Data()
		return errA == nil && errB == nil && bytes.Equal(ours, theirs)
	})
}
