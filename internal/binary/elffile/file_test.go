package elffile_test

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func library(t testing.TB, flags ...string) string {
	const source = `#include <stdio.h>
int shared_total = 1;
int unlock(void) { return puts("x") + shared_total; }
int lock(void) { return 2; }
int lock_all(void) { return 3; }`
	always := []string{"-g", "-shared", "-fPIC", "-Wl,--build-id", "-Wl,-Ttext-segment=0x400000"}
	return testrig.C(t, source, append(always, flags...)...)
}

func open(t *testing.T, path string) *elffile.File {
	f, err := elffile.Open(path)
	testrig.Must(t, err)
	t.Cleanup(f.Close)
	return f
}

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	testrig.Must(t, err)
	return data
}

func found(t *testing.T, load func() (*elffile.Table, error), text string) (names []string) {
	table, err := load()
	testrig.Must(t, err)
	for _, i := range table.Containing(text) {
		names = append(names, table.Name(i))
	}
	slices.Sort(names)
	return names
}

// The linker stores "lock" as the tail of "unlock".
func TestSearchFindsNamesThatShareText(t *testing.T) {
	f := open(t, library(t))
	for text, want := range map[string][]string{"lock": {"lock", "lock_all", "unlock"}, "unlo": {"unlock"}, "locks": nil} {
		if got := found(t, f.Dynsym, text); !slices.Equal(got, want) {
			t.Errorf("%q is in %q, want %q", text, got, want)
		}
	}
}

func TestOffsetsAndAddresses(t *testing.T) {
	f := open(t, library(t))
	parsed, err := elf.NewFile(bytes.NewReader(f.Contents()))
	testrig.Must(t, err)
	for name, isCode := range map[string]bool{".text": true, ".rodata": false, ".data": false} {
		s := parsed.Section(name)
		offset, _ := f.OffsetOf(s.Addr)
		addr, _ := f.AddressOf(s.Offset)
		if offset != s.Offset || addr != s.Addr || addr == offset || f.IsCode(addr) != isCode {
			t.Errorf("%s is at offset %#x and address %#x, want %#x and %#x", name, offset, addr, s.Offset, s.Addr)
		}
	}
	entry, ok, err := f.GOTEntry("shared_total")
	slot, _ := f.SlotAt(entry)
	if !ok || slot.Symbol != "shared_total" || !mustSection(t, f, ".data").Contains(slot.Target) {
		t.Errorf("the GOT entry at %#x holds %+v (%v)", entry, slot, err)
	}
}

func mustSection(t *testing.T, f *elffile.File, name string) *elffile.Section {
	s, ok := f.Section(name)
	if !ok {
		t.Fatalf("%s has no %s", f.Path, name)
	}
	return s
}

func TestFileWithoutSectionHeaders(t *testing.T) {
	for _, style := range []string{"gnu", "sysv"} {
		path := library(t, "-Wl,--hash-style="+style)
		data := read(t, path)
		clear(data[0x28:0x30]) // e_shoff
		clear(data[0x3c:0x40]) // e_shnum and e_shstrndx
		f, err := elffile.Parse("bare", data)
		testrig.Must(t, err)
		whole := open(t, path)
		got, want := found(t, f.Dynsym, ""), found(t, whole.Dynsym, "")
		if !slices.Equal(got, want) || f.BuildID != whole.BuildID || f.BuildID == "" {
			t.Errorf("with a %s hash table: build-id %q and symbols %q, want %q", style, f.BuildID, got, want)
		}
	}
}

func TestCompressedSectionsInflateAsFarAsAsked(t *testing.T) {
	dir, contents := t.TempDir(), bytes.Repeat([]byte("some debug information "), 20_000)
	for i := 0; i < len(contents); i += 7 {
		contents[i] = byte(i * i >> 8)
	}
	testrig.Must(t, os.WriteFile(filepath.Join(dir, "contents"), contents, 0o600))
	testrig.Tool(t, dir, "objcopy", "--add-section", ".debug_big=contents", library(t), "plain")
	for _, method := range []string{"zlib", "zlib-gnu", "zstd"} {
		testrig.Tool(t, dir, "objcopy", "--compress-debug-sections="+method, "plain", method)
		s := mustSection(t, open(t, filepath.Join(dir, method)), ".debug_big")
		start, err := s.Prefix(100)
		if err != nil || len(start) < 100 || len(start) == len(contents) || !bytes.HasPrefix(contents, start) {
			t.Errorf("%s: the start has %d bytes (%v)", method, len(start), err)
		}
		if all, err := s.Data(); !bytes.Equal(all, contents) {
			t.Errorf("%s: the contents differ (%v)", method, err)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := read(t, library(t))
	for size := 4; size < len(data); size += 97 {
		if _, err := elffile.Parse("cut", data[:size]); err == nil || !strings.Contains(err.Error(), "is truncated") {
			t.Fatalf("cut to %d bytes of %d: %v", size, len(data), err)
		}
	}
}

func TestTruncationWhileMappedIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lib.so")
	testrig.Must(t, os.WriteFile(path, read(t, library(t)), 0o600))
	f := open(t, path)
	testrig.Must(t, os.Truncate(path, 0))
	text := mustSection(t, f, ".text").Addr
	if _, err := f.Bytes(text, 16); err == nil || !strings.Contains(err.Error(), "truncated while") {
		t.Errorf("got %v", err)
	}
}

// Whatever is wrong with a file, reading it ends in a value or an error.
func FuzzParse(f *testing.F) {
	f.Add(read(f, library(f, "-gz", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro")))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Parse("fuzzed", data)
		if err != nil {
			return
		}
		defer file.Close()
		for _, s := range file.Sections() {
			if contents, _ := s.Data(); uint64(len(contents)) > s.Size {
				t.Errorf("%s has %d bytes, more than its size", s.Name, len(contents))
			}
			_, _ = s.Notes()
			_, _ = file.SlotAt(s.Addr)
		}
		_, _ = file.Dependencies()
		_, _, _ = file.DebugLink()
		for _, load := range []func() (*elffile.Table, error){file.Symtab, file.Dynsym} {
			if table, err := load(); err == nil {
				for _, i := range table.Containing("o") {
					if table.Version(i); !strings.Contains(table.Name(i), "o") {
						t.Errorf("%q was found for o", table.Name(i))
					}
				}
			}
		}
	})
}
