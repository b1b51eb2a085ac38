package filesearch

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"

	"probesh/internal/binary/elffile"
)

func (s Search) muslLoader() string {
	return filepath.Join(s.Root, "lib", "ld-musl-"+s.machine()+".so.1")
}

// isMusl reports whether the system's own programs use musl. Either C library
// can be installed beside the other, so the shell decides.
func (s Search) isMusl() bool {
	if _, err := os.Stat(s.muslLoader()); err != nil {
		return false
	}
	shell, err := elffile.Open(filepath.Join(s.Root, "bin", "sh"))
	if err != nil {
		return true
	}
	defer shell.Close()
	for _, p := range shell.Segments() {
		if p.Type == elf.PT_INTERP {
			interpreter, _ := shell.Bytes(p.Vaddr, p.Filesz)
			return bytes.Contains(interpreter, []byte("ld-musl"))
		}
	}
	return true
}

// muslLibraries are all one file in musl.
var muslLibraries = []string{"libc.so", "libm.so", "libpthread.so", "librt.so", "libdl.so", "libutil.so"}

// muslBuiltIn lists the libraries that musl's loader answers for itself.
func (s Search) muslBuiltIn() []entry {
	var entries []entry
	names := append([]string{"libc.so.6", "libc.musl-" + s.machine() + ".so.1"}, muslLibraries...)
	for _, name := range names {
		entries = append(entries, entry{name, s.muslLoader()})
	}
	return entries
}

func (s Search) muslFolders() []string {
	text, err := os.ReadFile(filepath.Join(s.Root, "etc", "ld-musl-"+s.machine()+".path"))
	if err != nil {
		return []string{"/lib", "/usr/local/lib", "/usr/lib"}
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == ':' || r == '\n' })
}
