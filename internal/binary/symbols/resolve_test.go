package symbols

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/testrig"
)

func cxx(t testing.TB, compiler string, flags ...string) string {
	files := []string{"testdata/names.cc", "testdata/more.cc"}
	return testrig.Compile(t, testrig.Fixture{Compiler: compiler, Flags: flags, Files: files})
}

func TestNamesThatPeopleType(t *testing.T) {
	t.Parallel()
	builds := []string{cxx(t, "g++"), cxx(t, "clang++", "-g", "-fuse-ld=lld"), cxx(t, "aarch64-linux-gnu-g++", "-g")}
	for _, file := range builds {
		expect(t, file, ResolveOptions{}, map[string]string{
			"Page::update":          "web::Page::update() ×1",
			"_ZN3web4Page6updateEv": "web::Page::update() ×1",
			"Page::draw": "error: …ambiguous…:\n  " +
				"web::Page::draw(int)\n  web::Page::draw(web::Rect const&)",
			"draw( const Rect & )":        "web::Page::draw(web::Rect const&) ×1",
			"draw(char)":                  "error: …by that name it has:\n  web::Page::draw(int)\n…",
			"Page::size()":                "web::Page::size() ×1",
			"Page::size() const":          "web::Page::size() const ×1",
			"Page::operator()":            "web::Page::operator()(int) ×1",
			"Page::operator bool":         "web::Page::operator bool() const ×1",
			"operator<":                   "web::operator<(web::Rect, web::Rect) ×1",
			"title":                       "web::title() ×1",
			"web::hidden":                 "web::(anonymous namespace)::hidden() ×1",
			"Box::get":                    "Box<...>::get() ×2",
			"Box<char>::get":              "Box<char>::get() ×1",
			"Box::put":                    "error: …has 2 matches…",
			"Box<...>::put(int&&)":        "Box<...>::put(…&&) ×2",
			"helper":                      "error: …:\n  helper(int)@more.cc\n  helper(int)@names.cc",
			"helper@more.cc":              "helper(int)@more.cc ×1",
			"helper@other.cc":             "error: …by that name it has:…",
			"run":                         "run ×1; …it also fits:\n  web::run(int)",
			"::run":                       "run ×1",
			"Page::updaet":                "error: …nearest names are:\n  web::Page::update",
			"web::instances":              "error: …data symbol…",
			"virtual thunk to Late::go()": "_ZTv0_n24_N4Late2goEv ×1",
			"Late::go":                    "Late::go() ×1",
			"unsized":                     "unsized ×1",
		})
	}
}

func TestEveryPrintedNameCanBePasted(t *testing.T) {
	t.Parallel()
	builds := []string{cxx(t, "g++"), cxx(t, "clang++", "-g", "-fuse-ld=lld"), cxx(t, "aarch64-linux-gnu-g++", "-g")}
	for _, file := range builds {
		l := NewLibrary(Options{})
		all, err := l.List(file, "*", ListOptions{})
		if len(all) < 20 {
			t.Fatalf("%d functions (%v)", len(all), err)
		}
		for _, listed := range all {
			if s, err := l.Resolve(file, listed.Spelling(), ResolveOptions{}); err != nil || s.Identity() != listed.Identity() {
				t.Errorf("%s does not come back: %v", listed.Spelling(), err)
			}
		}
		// So many look-ups also bring the index into use.
		demangled := testrig.Tool(t, "", "nm", "-C", "--defined-only", file)
		for line := range strings.Lines(demangled + testrig.Tool(t, "", "nm", "--defined-only", file)) {
			fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
			addr, _ := strconv.ParseUint(fields[0], 16, 64)
			if len(fields) < 3 || !all[0].Binary.File.IsCode(addr) ||
				strings.Contains(fields[2], "helper") || fields[2][0] == '$' {
				continue
			}
			s, err := l.Resolve(file, fields[2], ResolveOptions{})
			if err != nil || s.indexOf(addr) < 0 && !s.Entries[0].Name.Forwarder {
				t.Errorf("%s does not lead to %#x: %v", fields[2], addr, err)
			}
		}
	}
}

func TestAliasesAreOneFunction(t *testing.T) {
	t.Parallel()
	file := testrig.C(t, `int __work(void) { return 1; }
int work(void) __attribute__((weak, alias("__work")));
static int work_here(void) __attribute__((used, alias("__work")));
int main(void) {}`)
	for pattern, want := range map[string]string{"*work*": "work", "_*work": "__work"} {
		if found, err := NewLibrary(Options{}).List(file, pattern, ListOptions{}); len(found) != 1 || found[0].Name != want {
			t.Errorf("%s matches %v (%v), want only %s", pattern, found, err, want)
		}
	}
}

// A static function that survives only as a clone is not a clone of its global namesake.
func TestCloneOfAnotherFilesStatic(t *testing.T) {
	t.Parallel()
	file := testrig.Compile(t, testrig.Fixture{Flags: []string{"-O2", "-g"}, Sources: map[string]string{
		"a.c": "int from_b(void); int step(int n) { return n; } int main(void) { return from_b(); }",
		"b.c": "volatile int v; __attribute__((noinline)) static int step(int n) { return v + n; } " +
			"int from_b(void) { return step(3) * 2; }",
	}})
	expect(t, file, ResolveOptions{}, map[string]string{
		"step": "error: …:\n  step@a.c\n  step@b.c", "step.constprop.0": "step.constprop.0 ×1",
	})
}

func TestInstancesWithDependentParameters(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{"-g": "Bag<...>::add(…) ×2", "-g0": "error: …has 2 matches…"} {
		flags := []string{flag}
		file := testrig.Compile(t, testrig.Fixture{Compiler: "g++", Flags: flags, Sources: map[string]string{"bag.cc": `
struct Ints { using Item = int; }; struct Chars { using Item = char; };
template <class T> struct Bag { void add(typename T::Item) {} };
int main() { Bag<Ints>().add(1); Bag<Chars>().add(2); }`}})
		expect(t, file, ResolveOptions{}, map[string]string{"Bag::add": want})
	}
}

func TestColdPartsBelongToTheirFunction(t *testing.T) {
	t.Parallel()
	file := testrig.C(t, "#include <stdlib.h>\nint main(int n, char **v) { if (n > 3) abort(); return 0; }",
		"-O2", "-freorder-blocks-and-partition")
	expect(t, file, ResolveOptions{}, map[string]string{
		"main": "main ×1", "main.cold": "main ×1; main.cold is a fragment…",
	})
	s, err := NewLibrary(Options{}).Resolve(file, "main", ResolveOptions{})
	testrig.Must(t, err)
	parts := s.Binary.partsAt(s.Address)
	if len(parts) != 2 {
		t.Fatalf("main has the parts %x", parts)
	}
	if got, _ := s.Binary.FunctionAt(parts[1].Start); got != (Extent{"main", s.Address, s.Size}) {
		t.Errorf("the cold part is in %+v", got)
	}
}

func TestSymbolVersions(t *testing.T) {
	t.Parallel()
	for _, strip := range []string{"-s", "-g"} {
		flags := []string{strip, "-shared", "-fPIC", "-Wl,--version-script=lib.map"}
		file := testrig.Compile(t, testrig.Fixture{Flags: flags, Sources: map[string]string{
			"lib.map": "V1 { global: fetch; local: *; }; V2 { global: fetch; } V1;",
			"lib.c": `__attribute__((symver("fetch@V1"))) int old(void) { return 1; }
				__attribute__((symver("fetch@@V2"))) int new(void) { return 2; }`,
		}})
		expect(t, file, ResolveOptions{}, map[string]string{
			"fetch": "fetch ×2", "fetch@V1": "fetch@V1 ×1", "fetch@@V2": "fetch@V2 ×1",
			"fetch@V3": "error: …\n  fetch@V1\n  fetch@V2",
		})
	}
}

// No implementation's address may be the resolver's, and each must be the start of a function.
func TestIFUNCsOfTheArm64Libc(t *testing.T) {
	t.Parallel()
	libc := strings.TrimSpace(testrig.Tool(t, "", "aarch64-linux-gnu-g++", "-print-file-name=libc.so.6"))
	for _, name := range []string{"strlen", "memcpy", "memset"} {
		s, err := NewLibrary(Options{}).Resolve(libc, name, ResolveOptions{})
		testrig.Must(t, err)
		exported, err := s.Binary.File.Dynsym()
		testrig.Must(t, err)
		isEntry := func(i int) bool { return exported.Name(i) == name && s.indexOf(exported.At(i).Value) >= 0 }
		resolves := slices.ContainsFunc(exported.Containing(name), isEntry)
		unsized := slices.ContainsFunc(s.Entries, func(e Entry) bool { return e.Size == 0 })
		if s.Binary.File.Arch != elffile.ARM64 || len(s.Entries) < 2 || resolves || unsized {
			t.Errorf("%s has the entries %+v", name, s.Entries)
		}
	}
}

func TestCompletionGoesOneScopeAtATime(t *testing.T) {
	t.Parallel()
	b, err := NewLibrary(Options{}).Open(cxx(t, "g++"), "")
	testrig.Must(t, err)
	for prefix, want := range map[string][]string{
		"we":     {"web::"},
		"web::P": {"web::Page::"},
		"web::Page::": {"web::Page::draw", "web::Page::operator bool", "web::Page::operator()",
			"web::Page::size", "web::Page::update"},
		"Page::u":       {"Page::update"},
		"upd":           {"update"},
		"Box<int>::":    {"Box<int>::get", "Box<int>::put"},
		"ru":            {"run"},
		"web::Page::zz": nil,
	} {
		if got, err := b.Complete(prefix); !slices.Equal(got, want) {
			t.Errorf("%q completes to %q (%v), want %q", prefix, got, err, want)
		}
	}
}

func TestRebuiltAndTruncatedFiles(t *testing.T) {
	t.Parallel()
	l := NewLibrary(Options{})
	path := copyTo(t, cxx(t, "g++"), filepath.Join(t.TempDir(), "prog"))
	old, err := l.Open(path, "")
	testrig.Must(t, err)
	testrig.Must(t, os.Truncate(path, 0))
	if _, err := old.Complete("web"); err == nil || !strings.Contains(err.Error(), "truncated while") {
		t.Errorf("reading the truncated file: %v", err)
	}
	copyTo(t, testrig.C(t, "void fresh(void) {} int main(void) {}"), path)
	if _, err := l.Resolve(path, "fresh", ResolveOptions{}); err != nil {
		t.Error(err)
	}
}

func TestMarkers(t *testing.T) {
	t.Parallel()
	file := testrig.C(t, markerSource, "-no-pie")
	l := NewLibrary(Options{})
	s, err := l.USDT(file, "app:gc-start")
	testrig.Must(t, err)
	counters, err := s.Binary.Variables("app_gc__start_semaphore")
	testrig.Must(t, err)
	semaphore, _ := s.Binary.File.OffsetOf(counters[0].Address)
	if e := s.Entries; s.Name != "app:gc__start" || len(e) != 2 || e[0].Semaphore != semaphore ||
		!strings.HasPrefix(e[0].MarkerArgs, "-4@") || e[0].Offset == e[0].Address {
		t.Errorf("%s has %+v, want two sites with the semaphore %#x", s.Name, e, semaphore)
	}
	if _, err := l.USDT(file, "app:gc__strat"); err == nil || !strings.HasSuffix(err.Error(), "\n  app:gc__start") {
		t.Errorf("a misspelt marker: %v", err)
	}
}

const markerSource = `#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
unsigned short app_gc__start_semaphore __attribute__((section(".probes")));
int main(int n, char **v) { DTRACE_PROBE1(app, gc__start, n); DTRACE_PROBE1(app, gc__start, 2); }`

// Whatever is wrong with a file, finding code in it ends in an error or in sites within its code.
func FuzzFind(f *testing.F) {
	for _, file := range []string{testrig.C(f, markerSource, "-g", "-Wl,-z,noseparate-code,-z,norelro"), cxx(f, "g++")} {
		data, err := os.ReadFile(file)
		testrig.Must(f, err)
		f.Add(data, "main")
	}
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		path, l := filepath.Join(t.TempDir(), "fuzzed"), NewLibrary(Options{})
		testrig.Must(t, os.WriteFile(path, data, 0o600))
		b, err := l.Open(path, "")
		if err != nil {
			return
		}
		defer b.File.Close()
		found, _ := l.List(path, "*", ListOptions{})
		marker, _ := l.USDT(path, "app:gc__start")
		resolved, err := l.Resolve(path, name, ResolveOptions{Inlined: len(name)%2 == 1})
		if err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Error(err)
		}
		for _, s := range append(found, marker, resolved) {
			if s != nil && slices.ContainsFunc(s.Entries, func(e Entry) bool { return !b.File.IsCode(e.Address) }) {
				t.Errorf("%s has an entry outside the code", s.Name)
			}
		}
	})
}
