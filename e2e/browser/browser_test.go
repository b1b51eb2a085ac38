//go:build browser

// Package browser runs the whole desktop workflow on Debian's Epiphany, as an
// unprivileged user with sudo, under Xvfb and a real systemd user manager.
package browser

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestEpiphany(t *testing.T) {
	desk := testrig.NewDesk(t, testrig.DeskOptions{Manager: true})
	testrig.Must(t, os.CopyFS(desk.Home, os.DirFS("testdata")))
	testrig.Tool(t, desk.Home, "install", "-D", "settings.ini", ".config/glib-2.0/settings/keyfile")
	desk.Give(t, desk.Home)
	site := serve(t, desk)
	// Only the manager knows these, as for someone who came in over ssh.
	desktop := []string{
		startDisplay(t, desk),
		"GSETTINGS_BACKEND=keyfile",
		fmt.Sprintf("DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/%d/bus", testrig.UserID),
	}
	testrig.Must(t, desk.Command(append([]string{"systemctl", "--user", "set-environment"}, desktop...)...).Run())
	start(t, desk.Command(slices.Concat([]string{"env"}, desktop,
		[]string{"systemd-run", "--user", "--scope", "--unit=app-gnome-org.gnome.Epiphany-1"},
		[]string{"epiphany", site + "/page.html?first"})...))
	testrig.Await(t, "the first browser's page", func() bool {
		_, err := os.Stat(filepath.Join(desk.Home, "first"))
		return err == nil
	})
	probesh := func(t *testing.T, way string) testrig.Result {
		result := testrig.Finish(t, desk.Command(testrig.Probesh(t), "frames.star", way, site+"/page.html?"+way))
		t.Logf("$ probesh frames.star %s URL\n%s%s(exit status %d)", way, result.Stdout, result.Stderr, result.Status)
		return result
	}

	t.Run("without stop_scope", func(t *testing.T) {
		result := probesh(t, "careless")
		handOver := regexp.MustCompile(`(?s)elsewhere.*WebKitWebProces.*hand(ed|s)`)
		if result.Status != 1 || !handOver.MatchString(result.Stderr) {
			t.Error("the run is not void with the hand-over named")
		}
	})
	t.Run("with stop_scope", func(t *testing.T) {
		result := probesh(t, "careful")
		counts := regexp.MustCompile(`Epiphany-1\.scope(?s:.*)probe: (\d+) calls\npage: (\d+) frames`)
		match := counts.FindStringSubmatch(result.Stdout)
		if result.Status != 0 || match == nil {
			t.Fatal("the old browser was not stopped, or there are no counts")
		}
		calls, _ := strconv.Atoi(match[1])
		frames, _ := strconv.Atoi(match[2])
		// The function also runs the few callbacks of the page's loading.
		if frames == 0 || calls < frames || calls > frames+frames/10 {
			t.Errorf("%d calls do not agree with %d frames", calls, frames)
		}
	})
	t.Run("why --jit", func(t *testing.T) { explainStalls(t, desk, desktop, site) })
}

// explainStalls asks why some of a page's animation callbacks are slow, in the browser's sandbox.
func explainStalls(t *testing.T, desk *testrig.Desk, desktop []string, site string) {
	const stop = `stop_scope("app-*Epiphany-*.scope")`
	testrig.Finish(t, desk.Command(testrig.Probesh(t), "-c", stop))
	why := []string{testrig.Probesh(t), "why", "--jit", "--over", "50ms", "--seconds", "25"}
	workload := []string{"--", "sh", "stalls.sh", site + "/stalls.html"}
	result := testrig.Finish(t, desk.Command(slices.Concat([]string{"env"}, desktop, why, workload)...))
	t.Logf("%s%s", result.Stdout, result.Stderr)
	if !regexp.MustCompile(`(?m)^ *[\d.]+ m?s +\d+ +rebuildIndex +ran`).MatchString(result.Stdout) {
		t.Error("the slow function is not named as a cause")
	}
}

func start(t *testing.T, cmd *exec.Cmd) {
	cmd.Stderr, cmd.WaitDelay = t.Output(), time.Second
	testrig.Must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
}

// startDisplay returns the variable that names a new X server.
func startDisplay(t *testing.T, desk *testrig.Desk) string {
	// Xvfb would make this folder the desk user's own.
	testrig.Tool(t, "", "install", "-d", "-m", "1777", "/tmp/.X11-unix")
	xvfb := desk.Command("Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-noreset")
	out, err := xvfb.StdoutPipe()
	testrig.Must(t, err)
	start(t, xvfb)
	number, err := bufio.NewReader(out).ReadString('\n')
	testrig.Must(t, err)
	return "DISPLAY=:" + strings.TrimSpace(number)
}

// serve serves the page on the desk's own loopback, and returns its address. The
// count that the page posts goes into the user's home, under the run's name.
func serve(t *testing.T, desk *testrig.Desk) string {
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServer(http.Dir("testdata")))
	mux.HandleFunc("POST /{run}/{frames}", func(_ http.ResponseWriter, r *http.Request) {
		path := filepath.Join(desk.Home, filepath.Base(r.PathValue("run")))
		if err := os.WriteFile(path, []byte(r.PathValue("frames")), 0o644); err != nil {
			t.Error(err)
		}
	})
	server := &httptest.Server{Config: &http.Server{Handler: mux}}
	listening := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the thread leaves our network
		var err error
		server.Listener, err = listenIn(desk.PID)
		listening <- err
	}()
	testrig.Must(t, <-listening)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func listenIn(pid int) (net.Listener, error) {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	if text, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return nil, errors.Join(err, errors.New(string(text)))
	}
	return net.Listen("tcp", "127.0.0.1:0")
}
