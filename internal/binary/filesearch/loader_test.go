package filesearch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// system lays out a root whose files are real libraries, but for a linker
// script and a library of the other architecture in each folder "script" and "foreign".
func system(t *testing.T, paths ...string) Search {
	library, err := os.ReadFile(testrig.C(t, "int f(void) { return 1; }", "-shared", "-fPIC"))
	testrig.Must(t, err)
	foreign := slices.Clone(library)
	const machine, eitherMachine = 18, 62 ^ 183
	foreign[machine] ^= eitherMachine
	root := t.TempDir()
	for _, path := range paths {
		contents := map[string][]byte{"script": []byte("GROUP ( libc.so.6 )"), "foreign": foreign}[filepath.Dir(path)]
		if contents == nil {
			contents = library
		}
		write(t, filepath.Join(root, path), contents)
	}
	return Search{Root: root, Arch: elffile.HostArch}
}

func write(t *testing.T, path string, contents []byte) {
	testrig.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testrig.Must(t, os.WriteFile(path, contents, 0o755))
}

func expect(t *testing.T, s Search, found map[string]string) {
	t.Helper()
	for name, want := range found {
		got, err := s.Find(name)
		if got != filepath.Join(s.Root, want) && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s is %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestGlibcSearch(t *testing.T) {
	multiarch := "usr/lib/" + Search{Arch: elffile.HostArch}.machine() + "-linux-gnu/"
	s := system(t, "script/libc.so", "foreign/libc.so.6", "own/libcrypt.so.1", "own/libz.so", "bin/tool", "bin/librarian",
		multiarch+"libc.so.6", multiarch+"libz.so.1", multiarch+"libssl.so.1.1",
		multiarch+"libssl.so.3", multiarch+"libssl.so",
		"usr/lib/libwebkitgtk-6.0.so.4", "usr/lib/libwebkitgtk-6.0.so.4.1.2", "usr/lib/libtwo.so.1", "usr/lib/libtwo.so.2")
	s.LibraryPath = []string{s.Root + "/script", s.Root + "/foreign", s.Root + "/own"}
	s.ProgramPath = []string{s.Root + "/bin"}
	expect(t, s, map[string]string{
		"libc": multiarch + "libc.so.6", "libc.so": multiarch + "libc.so.6", "c": multiarch + "libc.so.6",
		"libz": "own/libz.so", "libz.so.1": multiarch + "libz.so.1",
		"libssl.so.3": multiarch + "libssl.so.3", "libssl.so.1": multiarch + "libssl.so.1.1",
		"libwebkitgtk-6.0": "usr/lib/libwebkitgtk-6.0.so.4",
		"tool":             "bin/tool", "librarian": "bin/librarian",
		"libtwo": "2 versions of libtwo", "libssl": "2 versions of libssl", "libwebkitgtk": "did you mean libwebkitgtk-6.0",
	})
	completions := map[string][]string{
		"libc": {"libc", "libcrypt"}, "libtwo.": {"libtwo.so.1", "libtwo.so.2"}, "to": {"tool"},
	}
	for prefix, want := range completions {
		if got := s.Complete(prefix); !slices.Equal(got, want) {
			t.Errorf("%s completes to %q, want %q", prefix, got, want)
		}
	}
}

func TestCacheThatLdconfigWrote(t *testing.T) {
	for _, format := range []string{"new", "compat"} {
		s := system(t, "opt/app/libapp.so.2")
		write(t, s.Root+"/etc/ld.so.conf", []byte("/opt/app\n"))
		expect(t, s, map[string]string{"libapp": "cannot find"})
		testrig.Tool(t, "", "/sbin/ldconfig", "-r", s.Root, "-c", format)
		expect(t, s, map[string]string{"libapp": "opt/app/libapp.so.2"})
	}
}

func TestMuslSearch(t *testing.T) {
	name := "ld-musl-" + Search{Arch: elffile.HostArch}.machine()
	s := system(t, "lib/"+name+".so.1", "lib/libc.so.6", "usr/lib/libz.so.1", "opt/lib/libz.so.1")
	fixture := testrig.Fixture{Compiler: "musl-gcc", Sources: map[string]string{"sh.c": "int main(void) {}"}}
	shell, err := os.ReadFile(testrig.Compile(t, fixture))
	testrig.Must(t, err)
	write(t, s.Root+"/bin/sh", shell)
	expect(t, s, map[string]string{
		"libc": "lib/" + name + ".so.1", "libpthread": "lib/" + name + ".so.1", "libz": "usr/lib/libz.so.1",
	})

	write(t, s.Root+"/etc/"+name+".path", []byte("/lib:/opt/lib\n/usr/lib\n"))
	expect(t, s, map[string]string{"libz": "opt/lib/libz.so.1"})

	// musl that is only installed beside glibc does not take over.
	shell, err = os.ReadFile(testrig.C(t, "int main(void) {}"))
	testrig.Must(t, err)
	write(t, s.Root+"/bin/sh", shell)
	expect(t, s, map[string]string{"libc": "lib/libc.so.6"})
}

func FuzzCache(f *testing.F) {
	f.Add(cacheMagic + "\x02" + strings.Repeat("\x00", 31) + "\x48" + strings.Repeat("\x00", 19) + "libc.so.6\x00")
	f.Fuzz(func(t *testing.T, data string) {
		if entries := parseCache(data); len(entries)*cacheEntrySize > len(data) {
			t.Errorf("%d bytes hold %d entries", len(data), len(entries))
		}
	})
}
