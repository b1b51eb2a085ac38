package code

import (
	"slices"
	"strings"

	"probesh/internal/binary/elffile"
)

// hasGo reports whether the Go toolchain linked the file.
func hasGo(file *elffile.File) bool {
	return slices.ContainsFunc([]string{".gopclntab", ".go.buildinfo", ".note.go.buildid"}, func(name string) bool {
		section, ok := file.Section(name)
		return ok && section.Size > 0
	})
}

// IsGo reports whether addr is in code of the Go toolchain. In a program that
// uses cgo, the C functions are those that .eh_frame describes.
func (p *Program) IsGo(addr uint64) bool { return p.hasGo() && !p.frames.InEHFrame(addr) }

// IsRuntime reports whether a file is the loader, or one of the libraries that
// come with the compiler and the C library.
func IsRuntime(file *elffile.File) bool {
	deps, _ := file.Dependencies() // a damaged list shows nothing
	return IsRuntimeName(deps.Name)
}

// IsRuntimeName is IsRuntime for the name of a library's file.
func IsRuntimeName(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return strings.HasPrefix(stem, "ld-") || slices.Contains([]string{
		"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s", "libstdc++", "libc++", "libc++abi", "libunwind",
	}, stem)
}
