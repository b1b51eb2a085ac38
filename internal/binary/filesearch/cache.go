package filesearch

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

// The layout of glibc's ld.so.cache.
const (
	cacheMagic      = "glibc-ld.so.cache1.1"
	cacheHeaderSize = 48
	cacheEntrySize  = 24
)

// cached returns the libraries in ld.so.cache that this processor can run,
// in the loader's order of preference.
func (s Search) cached() []entry {
	data, _ := os.ReadFile(filepath.Join(s.Root, "etc", "ld.so.cache")) // without one, the folders serve
	tooNew := func(e entry) bool { return levelOf(e.path) > processorLevel() }
	entries := slices.DeleteFunc(parseCache(string(data)), tooNew)
	slices.SortStableFunc(entries, func(a, b entry) int { return levelOf(b.path) - levelOf(a.path) })
	if s.Root != "/" {
		for i := range entries {
			entries[i].path = filepath.Join(s.Root, entries[i].path)
		}
	}
	return entries
}

// parseCache reads the current format, which may follow a table in the old one.
func parseCache(data string) []entry {
	start := strings.Index(data, cacheMagic)
	if start < 0 || len(data)-start < cacheHeaderSize {
		return nil
	}
	data = data[start:]
	word := func(at int) int { return int(binary.LittleEndian.Uint32([]byte(data[at : at+4]))) }
	text := func(at int) string {
		s, _, _ := strings.Cut(data[min(word(at), len(data)):], "\x00")
		return s
	}
	entries := make([]entry, min(word(len(cacheMagic)), (len(data)-cacheHeaderSize)/cacheEntrySize))
	for i := range entries {
		at := cacheHeaderSize + i*cacheEntrySize
		entries[i] = entry{name: text(at + 4), path: text(at + 8)}
	}
	return entries
}

// levelOf returns the x86-64 microarchitecture level that a library was built for.
func levelOf(path string) int {
	if _, rest, ok := strings.Cut(path, "/glibc-hwcaps/x86-64-v"); ok && rest != "" {
		return int(rest[0] - '0')
	}
	return 1
}

func processorLevel() int {
	switch x := &cpu.X86; {
	case !x.HasSSE42 || !x.HasPOPCNT || !x.HasCX16:
		return 1
	case !x.HasAVX2 || !x.HasBMI2 || !x.HasFMA:
		return 2
	case !x.HasAVX512BW || !x.HasAVX512CD || !x.HasAVX512DQ || !x.HasAVX512VL:
		return 3
	}
	return 4
}
