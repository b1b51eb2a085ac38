package symbols

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"probesh/internal/testrig"
)

// split makes a folder with a stripped program, prog, and its debug file, dbg/prog.debug.
func split(t *testing.T, result string, flags ...string) (dir string) {
	source := "__attribute__((used)) static int secret(int key) { return " + result + "; } int main(void) {}"
	dir = t.TempDir()
	built := testrig.C(t, source, append([]string{"-g", "-no-pie", "-Wl,--build-id"}, flags...)...)
	copyTo(t, built, filepath.Join(dir, "full"))
	testrig.Tool(t, dir, "sh", "-c",
		"mkdir dbg && objcopy --only-keep-debug --compress-debug-sections full dbg/prog.debug && strip -o prog full")
	return dir
}

func expectSecret(t *testing.T, dir, debug, want string) {
	t.Helper()
	expect(t, filepath.Join(dir, "prog"), ResolveOptions{Debug: debug}, map[string]string{"secret": want})
}

func TestGivenDebugFiles(t *testing.T) {
	t.Parallel()
	dir, other := split(t, "key"), split(t, "key + 1")
	expectSecret(t, dir, "", "error: …is stripped…debug=…$DEBUGINFOD_URLS…")
	expectSecret(t, dir, other+"/dbg/prog.debug", "error: …debug file of another build…")
	expectSecret(t, dir, other+"/dbg", "error: …debug file of another build…")
	expectSecret(t, dir, t.TempDir(), "error: …holds no debug file…")
	expectSecret(t, dir, dir+"/missing", "error: cannot open…")

	unpacked := t.TempDir()
	copyTo(t, dir+"/dbg/prog.debug", unpacked+"/usr/lib/debug/any/name")
	testrig.Tool(t, dir, "eu-strip", "-f", "elfutils.debug", "-o", "other", "full")
	want, err := NewLibrary(Options{}).Resolve(dir+"/full", "secret", ResolveOptions{})
	testrig.Must(t, err)
	places := []string{dir + "/dbg/prog.debug", dir + "/dbg", dir + "/full", dir + "/elfutils.debug", unpacked}
	for _, debug := range places {
		s, err := NewLibrary(Options{}).Resolve(dir+"/prog", "secret", ResolveOptions{Debug: debug})
		testrig.Must(t, err)
		if params, err := s.Params(); s.Offset != want.Offset || len(params) != 1 || params[0].String() != "int key" {
			t.Errorf("with %s: offset %#x, want %#x; params %v (%v)", debug, s.Offset, want.Offset, params, err)
		}
	}
}

func TestDebugLinkAndItsChecksum(t *testing.T) {
	t.Parallel()
	dir, other := split(t, "key + 2", "-Wl,--build-id=none"), split(t, "key + 1", "-Wl,--build-id=none")
	expectSecret(t, dir, dir+"/dbg/prog.debug", "secret ×1; …only its layout…")
	expectSecret(t, dir, other+"/full", "error: …another build…")

	testrig.Tool(t, dir, "objcopy", "--add-gnu-debuglink=dbg/prog.debug", "prog")
	l := NewLibrary(Options{})
	copyTo(t, other+"/dbg/prog.debug", dir+"/prog.debug")
	_, err := l.Resolve(dir+"/prog", "secret", ResolveOptions{})
	if err == nil || !strings.Contains(err.Error(), "its checksum") {
		t.Errorf("with another build's debug file beside it: %v", err)
	}
	// The same Library notices when the right one arrives.
	copyTo(t, dir+"/dbg/prog.debug", dir+"/.debug/prog.debug")
	if _, err := l.Resolve(dir+"/prog", "secret", ResolveOptions{}); err != nil {
		t.Error(err)
	}
}

func TestMiniDebugInfo(t *testing.T) {
	t.Parallel()
	dir := split(t, "key")
	testrig.Tool(t, dir, "sh", "-c",
		"objcopy -S -K secret dbg/prog.debug mini && xz mini && objcopy --add-section .gnu_debugdata=mini.xz prog")
	expectSecret(t, dir, "", "secret ×1")

	testrig.Tool(t, dir, "sh", "-c",
		"xz -d mini.xz && xz --lzma2=dict=128MiB,mf=hc3 mini && objcopy --update-section .gnu_debugdata=mini.xz prog")
	expectSecret(t, dir, "", "error: …is stripped…")
}

// isolated runs the test again with a network of its own, which has only
// loopback, as debuginfod listens on every interface. It returns true there.
func isolated(t *testing.T) bool {
	const marker = "PROBESH_TEST_ISOLATED"
	if os.Getenv(marker) == "" {
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), marker+"=1")
		again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
		if output, err := again.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return false
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	testrig.Must(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	testrig.Must(t, err)
	loopback.SetUint16(unix.IFF_UP)
	testrig.Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
	return true
}

// serve starts elfutils' server on a folder, and returns once it has the file with that build-id.
func serve(t *testing.T, dir, buildID string) (url string, stop func()) {
	const port = "8002"
	server := exec.Command("debuginfod", "-F", "-d", ":memory:", "-c", "1", "-p", port, dir)
	server.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	testrig.Must(t, server.Start())
	stop = func() { _, _ = server.Process.Kill(), server.Wait() }
	t.Cleanup(stop)
	url = "http://127.0.0.1:" + port
	testrig.Await(t, "debuginfod to scan its folder", func() bool {
		response, err := http.Get(url + "/buildid/" + buildID + "/debuginfo")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return url, stop
}

func TestDebuginfod(t *testing.T) {
	if !isolated(t) {
		return
	}
	dir, unknown, cache := split(t, "key"), split(t, "key + 1"), t.TempDir()
	b, err := NewLibrary(Options{}).Open(dir+"/prog", "")
	testrig.Must(t, err)
	if _, err := b.DWARF(); !errors.Is(err, ErrNoDWARF) {
		t.Fatalf("without a server: %v", err)
	}
	url, stop := serve(t, dir+"/dbg", b.File.BuildID)
	t.Setenv("DEBUGINFOD_URLS", url+"/")
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("HOME", cache)
	t.Setenv("DEBUGINFOD_CACHE_PATH", "")
	expectSecret(t, unknown, "", "error: …is stripped…debuginfod has none…")

	var received int64
	l := NewLibrary(Options{Download: func(string) Download {
		return Download{Context: t.Context(), Progress: func(done, _ int64) { received = done }, End: func() {}}
	}})
	_, err = l.Resolve(dir+"/prog", "secret", ResolveOptions{})
	testrig.Must(t, err)
	cached, err := os.Stat(filepath.Join(cache, "debuginfod_client", b.File.BuildID, "debuginfo"))
	if err != nil || cached.Size() != received {
		t.Errorf("%d bytes were reported, and the cache has %v (%v)", received, cached, err)
	}

	stop()
	expectSecret(t, dir, "", "secret ×1")
	expectSecret(t, unknown, "", "error: …debuginfod at "+url+"/ failed: …refused…")
}
