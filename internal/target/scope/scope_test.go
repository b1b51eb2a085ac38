package scope

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"probesh/internal/kernel/procfs"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// A bench is a connection to a real user manager, as its user.
type bench struct {
	*testing.T
	*Manager
}

// TestManager runs each case as root and as an unprivileged user.
func TestManager(t *testing.T) {
	for name, root := range map[string]bool{"root": true, "user": false} {
		t.Run(name, func(t *testing.T) {
			if !testrig.AtDesk(t, testrig.DeskOptions{Root: root, Manager: true}) {
				return
			}
			for name, test := range map[string]func(bench){
				"start": startMovesTheProcess, "stop": stopEndsOnlyWhatMatches, "kill": stopKillsTheStubborn,
				"reuse": aNameCanBeUsedAgain, "environment": environmentIsTheDesktops, "dead": startRefusesADeadProcess,
				"cancel": stopCanBeCancelled,
			} {
				t.Run(name, func(t *testing.T) { test(connected(t)) })
			}
			// Last, since it moves the test itself.
			t.Run("own", func(t *testing.T) { stopRefusesItsOwnScope(connected(t)) })
		})
	}
}

func connected(t *testing.T) bench {
	m, err := Connect(t.Context())
	testrig.Must(t, err)
	t.Cleanup(m.Close)
	return bench{t, m}
}

const (
	willing  = "echo; exec sleep 1000"
	stubborn = "trap '' TERM; echo; exec sleep 1000"
)

// spawn starts a shell script, which prints a line when it is ready.
func (b bench) spawn(script string, wrapper ...string) procfs.ID {
	argv := slices.Concat(wrapper, []string{"sh", "-c", script})
	cmd := exec.Command(argv[0], argv[1:]...)
	out, err := cmd.StdoutPipe()
	testrig.Must(b, err)
	testrig.Must(b, cmd.Start())
	b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	_, err = out.Read(make([]byte, 1))
	testrig.Must(b, err)
	info, _ := procfs.Look(cmd.Process.Pid)
	return info.ID
}

func (b bench) scoped(prefix, script string) (string, procfs.ID) {
	id := b.spawn(script)
	name, err := b.Start(b.Context(), prefix, id.PID)
	testrig.Must(b, err)
	return name, id
}

func (b bench) stop(glob string, timeout time.Duration, want ...string) {
	b.Helper()
	got, err := b.Stop(b.Context(), glob, timeout)
	if err != nil || !slices.Equal(got, want) {
		b.Fatalf("Stop(%q) = %q, %v; want %q", glob, got, err, want)
	}
}

func startMovesTheProcess(b bench) {
	name, id := b.scoped("app-gnome-org.example.Start", willing)
	if !regexp.MustCompile(`^app-gnome-org\.example\.Start-\d+\.scope$`).MatchString(name) {
		b.Errorf("the scope is named %s", name)
	}
	if cgroup := testrig.Proc(b, id.PID, "cgroup"); !strings.Contains(cgroup, "/app.slice/"+name+"\n") {
		b.Errorf("the process is in %s", cgroup)
	}
	names, err := b.List(b.Context())
	if err != nil || !slices.Contains(names, name) || slices.Contains(names, "init.scope") {
		b.Errorf("List() = %q, %v", names, err)
	}
}

func stopEndsOnlyWhatMatches(b bench) {
	first, a := b.scoped("app-match-a", willing)
	second, c := b.scoped("app-match-b", willing)
	_, bystander := b.scoped("app-other", willing)
	b.stop("app-match-*.scope", time.Hour, first, second)
	if a.Alive() || c.Alive() || !bystander.Alive() {
		b.Errorf("alive: %v, %v, and the bystander %v", a.Alive(), c.Alive(), bystander.Alive())
	}
	b.stop("app-match-*.scope", time.Hour)
	b.stop("init.scope", time.Hour)
	b.stop("*.target", time.Hour)
}

func stopKillsTheStubborn(b bench) {
	name, id := b.scoped("app-stubborn", stubborn)
	// This one counts as stopped at once, with its process still running.
	unmanaged := b.spawn(willing, "systemd-run", "--user", "--quiet", "--scope",
		"--unit=app-stubborn-z", "--property=KillMode=none")
	b.stop("app-stubborn-*", 50*time.Millisecond, name, "app-stubborn-z.scope")
	if id.Alive() || unmanaged.Alive() {
		b.Errorf("alive: %v, %v", id.Alive(), unmanaged.Alive())
	}
}

func aNameCanBeUsedAgain(b bench) {
	for range 3 {
		// So short a limit of its own makes systemd mark the scope as failed.
		b.spawn(stubborn, "systemd-run", "--user", "--quiet", "--scope", "--unit=app-fixed", "--property=TimeoutStopSec=10ms")
		b.stop("app-fixed.scope", time.Hour, "app-fixed.scope")
	}
}

func stopCanBeCancelled(b bench) {
	_, id := b.scoped("app-cancel", stubborn)
	ctx, cancel := context.WithTimeout(b.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := b.Stop(ctx, "app-cancel-*", time.Hour); err == nil || !id.Alive() {
		b.Errorf("Stop gave %v, and the process is alive: %v", err, id.Alive())
	}
}

func environmentIsTheDesktops(b bench) {
	testrig.Tool(b, "", "systemctl", "--user", "set-environment", "ODD=a b='c'\n")
	env, err := b.Environment(b.Context())
	if err != nil || env["WAYLAND_DISPLAY"] != "wayland-desk" || env["ODD"] != "a b='c'\n" {
		b.Errorf("Environment() = %q, %v", env, err)
	}
}

func startRefusesADeadProcess(b bench) {
	cmd := exec.Command("true")
	testrig.Must(b, cmd.Run())
	if name, err := b.Start(b.Context(), "app-dead", cmd.Process.Pid); err == nil {
		b.Errorf("started %s", name)
	}
}

func stopRefusesItsOwnScope(b bench) {
	own, err := b.Start(b.Context(), "app-self-terminal", os.Getpid())
	testrig.Must(b, err)
	_, sibling := b.scoped("app-self-browser", willing)
	_, err = b.Stop(b.Context(), "app-self-*", time.Second)
	if err == nil || !strings.Contains(err.Error(), own+", the scope that probesh itself runs in") || !sibling.Alive() {
		b.Errorf("Stop gave %v, and the other scope is alive: %v", err, sibling.Alive())
	}
}

func TestNoManagerSaysHowToGetOne(t *testing.T) {
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	_, err := Connect(t.Context())
	want := regexp.MustCompile(`^no systemd user manager.*no such file.*enable-linger`)
	if err == nil || !want.MatchString(err.Error()) {
		t.Errorf("Connect gave %v", err)
	}
}

func TestAMuteManagerCanBeGivenUpOn(t *testing.T) {
	dir := testrig.Dir(t)
	t.Setenv("XDG_RUNTIME_DIR", dir)
	testrig.Must(t, os.Mkdir(dir+"/systemd", 0o700))
	listener, err := net.Listen("unix", dir+"/systemd/private")
	testrig.Must(t, err)
	defer listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Connect(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Connect gave %v", err)
	}
}

func TestUnitName(t *testing.T) {
	for _, prefix := range []string{"app-x", "app-x-", "app-x.scope"} {
		if name, err := unitName(prefix); err != nil || !regexp.MustCompile(`^app-x-\d{8}\.scope$`).MatchString(name) {
			t.Errorf("unitName(%q) = %q, %v", prefix, name, err)
		}
	}
	for _, prefix := range []string{"", "-", "app-*", "a b", "a/b", "é", strings.Repeat("x", maxPrefix+1)} {
		if name, err := unitName(prefix); err == nil {
			t.Errorf("unitName(%q) = %q", prefix, name)
		}
	}
}
