package trace

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// OwnIndex finds the user's own line among some that are listed innermost first. That
// is the first which has a source and is not the system's. Failing that it is the first
// function that is not the system's, then the first with a source, and then the first.
// Where a script runs, its function needs no source, and its runtime counts as the system.
func OwnIndex(lines []Line) int {
	isScript := func(l Line) bool { return l.Code == ScriptCode && !l.IsSystem() }
	if script := slices.IndexFunc(lines, isScript); script >= 0 {
		isExtension := func(l Line) bool { return l.Source != "" && !l.IsSystem() && RuntimeOf(l.File) == NoRuntime }
		if native := slices.IndexFunc(lines[:script], isExtension); native >= 0 {
			return native
		}
		return script
	}
	withSource := func(l Line) bool { return l.Source != "" }
	own := func(l Line) bool { return !l.IsSystem() }
	ownWithSource := func(l Line) bool { return withSource(l) && own(l) }
	for _, wanted := range []func(Line) bool{ownWithSource, own, withSource} {
		if i := slices.IndexFunc(lines, wanted); i >= 0 {
			return i
		}
	}
	return 0
}

// IsSystem reports whether the line is in a system header, in the C library, or in the
// standard library of C++, Rust or Go.
func (l Line) IsSystem() bool {
	source, _, _ := strings.Cut(path.Base(l.Source), ":")
	switch extension := path.Ext(source); {
	case isSystemLibrary(l.File), l.Code == GeneratedCode && l.Function != NamelessGenerated:
		return true
	case l.Code == ScriptCode:
		return scriptLibraries.MatchString(l.Source) && !strings.Contains(l.Source, "-packages/")
	case l.Source == "":
		return hasAnyPrefix(l.Function, systemNamespaces)
	case extension == ".go", extension == ".s" && !strings.Contains(l.Source, "sysdeps/"):
		return isInGoLibrary(l)
	}
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.Contains(l.Source, folder) }) ||
		strings.HasPrefix(l.Source, "/usr/") && crossHeaders.MatchString(l.Source)
}

// scriptLibraries matches the sources of node's and Python's own modules.
var scriptLibraries = regexp.MustCompile(`^node:|^<frozen |/lib(64)?/python3\.\d+t?/`)

// Runtime is a runtime for scripts that can be asked to name its code.
type Runtime uint8

// The runtimes.
const (
	NoRuntime Runtime = iota
	Node
	Python
	JavaScriptCore
)

// RuntimeOf returns the runtime that a file holds.
func RuntimeOf(file string) Runtime {
	switch name := path.Base(file); {
	case name == "node", name == "nodejs", strings.HasPrefix(name, "libnode.so"):
		return Node
	case strings.HasPrefix(name, "python3"), strings.HasPrefix(name, "libpython3"):
		return Python
	case name == "jsc", strings.HasPrefix(name, "libjavascriptcore"):
		return JavaScriptCore
	}
	return NoRuntime
}

// systemNamespaces begin the names of the standard libraries' functions, which
// templates and static linking bring into the user's own files.
var systemNamespaces = []string{
	"std::", "__gnu_cxx::", "__gthread_", "__cxa_", "__libc_", "operator new", "operator delete",
	"core::", "alloc::", "<std::", "<core::", "<alloc::",
}

// systemFolders may be anywhere in a path, since a toolchain may be installed anywhere.
var systemFolders = []string{
	"/usr/include/", "/usr/local/include/", "/include/c++/", "/lib/gcc/", "/lib/gcc-cross/", "/lib/clang/",
	"/libstdc++-v3/", "/libgcc/", "/sysdeps/", // the libraries' own sources
	"/rustc/", "/usr/src/rustc-", "/rustlib/src/",
}

// crossHeaders matches where Debian keeps the C library's headers for another architecture, and musl's.
var crossHeaders = regexp.MustCompile(`^/usr/(lib/musl|[^/]+-linux-[^/]+)/include/`)

// systemLibraries begin the names of the files of the C and C++ libraries and their loaders.
var systemLibraries = []string{
	"libc.so", "libc-2.", "libc.musl-", "ld-linux", "ld-2.", "ld-musl-", "libm.so", "libm-2.", "libmvec.so",
	"libpthread.so", "libpthread-2.", "libdl.so", "libdl-2.", "librt.so", "librt-2.",
	"libstdc++.so", "libc++.so", "libc++abi.so", "libgcc_s.so", "libatomic.so", "libstd-", "[vdso]",
}

func isSystemLibrary(file string) bool { return hasAnyPrefix(path.Base(file), systemLibraries) }

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// goLibrary is the top folders of Go's standard library.
var goLibrary = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed
	encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin
	reflect regexp runtime slices sort strconv strings structs sync syscall testing text time unicode unique vendor weak`)

// isInGoLibrary goes by the package in the function's name, because the library's sources
// may be anywhere. A module may be called go.dev/x, so a first folder with a dot is not the library's.
func isInGoLibrary(l Line) bool {
	name, _, _ := strings.Cut(l.Function, "[")
	top, _, hasFolders := strings.Cut(name, "/")
	if !hasFolders {
		top, _, _ = strings.Cut(name, ".")
	}
	isRuntimeAssembly := !strings.Contains(name, ".") && path.Base(path.Dir(l.Source)) == "runtime"
	return slices.Contains(goLibrary, top) || isRuntimeAssembly
}
