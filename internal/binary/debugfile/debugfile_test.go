package debugfile_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"probesh/internal/binary/debugfile"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/machine"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// A build is a stripped program, prog, with its debug file, in a folder of their own.
type build struct {
	*elffile.File
	dir, debug string
}

// newBuild makes a build that differs from those with other results.
func newBuild(t testing.TB, result string) build {
	full := testrig.C(t, "int main(void) { return "+result+"; }", "-g", "-Wl,--build-id")
	dir := t.TempDir()
	shell(t, dir, "mkdir dbg && objcopy --only-keep-debug "+full+" dbg/prog.debug && strip -o prog "+full)
	f, err := elffile.Open(dir + "/prog")
	testrig.Must(t, err)
	return build{f, dir, dir + "/dbg/prog.debug"}
}

func shell(t testing.TB, dir, script string) { testrig.Tool(t, dir, "sh", "-ec", script) }

func finder(given string) debugfile.Finder {
	return debugfile.Finder{Traced: machine.Local{}, Given: given}
}

// emptyCache gives a test caches of its own, and returns probesh's.
func emptyCache(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", home)
	t.Setenv("DEBUGINFOD_CACHE_PATH", home+"/shared")
	return home + "/probesh"
}

// found returns a function that checks that a search gave b's debug file.
func (b build) found(t *testing.T) func(*elffile.File, error) {
	return func(debug *elffile.File, err error) {
		t.Helper()
		if err != nil || debug.BuildID != b.BuildID || !debug.DebugOnly() {
			t.Fatalf("did not find the debug file: %v", err)
		}
	}
}

// refused returns a function that checks that a search failed with all these words.
func refused(t *testing.T, words ...string) func(*elffile.File, error) {
	return func(_ *elffile.File, err error) {
		t.Helper()
		lacks := func(word string) bool { return !strings.Contains(err.Error(), word) }
		if err == nil || slices.ContainsFunc(words, lacks) {
			t.Errorf("the error is %v, want one with %q", err, words)
		}
	}
}

func TestGiven(t *testing.T) {
	b, other := newBuild(t, "1"), newBuild(t, "2")
	shell(t, b.dir, "mkdir -p deep/a/b && cp dbg/prog.debug deep/a/b/any && cp "+other.debug+" deep/prog.debug")
	shell(t, b.dir, "ln -s deep link")
	for _, place := range []string{b.debug, b.dir, b.dir + "/deep", b.dir + "/link"} {
		b.found(t)(finder(place).InGiven(b.File))
	}
	refused(t, "another build", b.BuildID, other.BuildID)(finder(other.debug).InGiven(b.File))
	refused(t, "another build", b.BuildID, other.BuildID)(finder(other.dir).InGiven(b.File))
	refused(t, "holds no debug file", b.BuildID)(finder(t.TempDir()).InGiven(b.File))
	refused(t, "cannot open")(finder(b.dir + "/missing.apk").InGiven(b.File))
}

func TestUnasked(t *testing.T) {
	b := newBuild(t, "1")
	if _, err := finder("").Unasked(b.File); !errors.Is(err, debugfile.ErrNotFound) {
		t.Errorf("with no debug file in sight: %v", err)
	}
	t.Setenv("PROBESH_DEBUG_PATH", ":/nowhere:"+b.dir+"/dbg:")
	b.found(t)(finder("").Unasked(b.File))

	t.Setenv("PROBESH_DEBUG_PATH", "")
	shell(t, b.dir, "objcopy --add-gnu-debuglink=dbg/prog.debug prog linked && mv dbg .debug")
	linked, err := elffile.Open(b.dir + "/linked")
	testrig.Must(t, err)
	b.found(t)(finder("").Unasked(linked))
}

func TestSplitPaths(t *testing.T) {
	b := newBuild(t, "1")
	shell(t, b.dir, "mkdir -p given/x && touch given/x/main.dwo given/x/other.dwo given/all.dwp")
	paths := slices.Collect(finder(b.dir+"/given").SplitPaths(b.File, b.File)("obj/main.dwo", "/build"))
	for _, want := range []string{"prog.dwp", "obj/main.dwo", "main.dwo", "given/x/main.dwo", "given/all.dwp"} {
		if !slices.Contains(paths, filepath.Join(b.dir, want)) {
			t.Errorf("%s is not among %v", want, paths)
		}
	}
	if !slices.Contains(paths, "/build/obj/main.dwo") || slices.Contains(paths, b.dir+"/given/x/other.dwo") {
		t.Errorf("the paths are %v", paths)
	}
}

// serverFolder lays b's debug file out as a server has it, under a build-id.
func serverFolder(t *testing.T, b build, buildID string) string {
	dir := filepath.Join(t.TempDir(), "a mirror")
	testrig.Tool(t, "", "install", "-D", b.debug, dir+"/buildid/"+buildID+"/debuginfo")
	return dir
}

func TestDebuginfodFolder(t *testing.T) {
	emptyCache(t)
	b, other := newBuild(t, "1"), newBuild(t, "2")
	asURL := func(dir string) string { return "file://" + strings.ReplaceAll(dir, " ", "%20") + "/" }
	t.Setenv("DEBUGINFOD_URLS", "file:///nowhere "+asURL(serverFolder(t, b, b.BuildID)))
	b.found(t)(finder("").Download(b.BuildID, debugfile.Unwatched()))
	if _, err := finder("").Download(other.BuildID, debugfile.Unwatched()); !errors.Is(err, debugfile.ErrNotFound) {
		t.Errorf("for a build that it lacks: %v", err)
	}
	t.Setenv("DEBUGINFOD_URLS", asURL(serverFolder(t, other, b.BuildID)))
	refused(t, "another build")(finder("").Download(b.BuildID, debugfile.Unwatched()))
	t.Setenv("DEBUGINFOD_URLS", "file://mirror/debug")
	refused(t, "three slashes")(finder("").Download(b.BuildID, debugfile.Unwatched()))
}

func TestDebuginfodPolicies(t *testing.T) {
	b := newBuild(t, "1")
	server := httptest.NewServer(http.FileServer(http.Dir(serverFolder(t, b, b.BuildID))))
	defer server.Close()
	for setting, unverified := range map[string]bool{
		"ima:enforcing URL ima:ignore ": true, "ima:enforcing ima:ignore URL": false, "URL ima:enforcing": false,
	} {
		emptyCache(t)
		t.Setenv("DEBUGINFOD_URLS", strings.Replace(setting, "URL", server.URL, 1))
		x, warned := finder(""), false
		x.Warn = func(string, ...any) { warned = true }
		b.found(t)(x.Download(b.BuildID, debugfile.Unwatched()))
		b.found(t)(x.Unasked(b.File))
		_, notShared := os.Stat(filepath.Join(os.Getenv("DEBUGINFOD_CACHE_PATH"), b.BuildID, "debuginfo"))
		if warned != unverified || (notShared != nil) != unverified {
			t.Errorf("with %s: warned %v; in the shared cache: %v", setting, warned, notShared)
		}
	}
	t.Setenv("DEBUGINFOD_URLS", "ima:enforcing ima:ignore")
	if debugfile.HasServers() {
		t.Error("a policy was taken for a server")
	}
}
