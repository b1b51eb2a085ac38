package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"probesh/internal/kernel/procfs"
	"probesh/internal/testrig"
)

// shellArg makes the test binary stand in for probesh: SHELLARG MODE COMMAND...
const shellArg = "--shell"

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == GateArg:
		GateMain()
	case len(os.Args) > 1 && os.Args[1] == shellArg:
		shell()
	}
	testrig.Main(m)
}

// shell handles and ignores signals as probesh may, and waits for one program.
func shell() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE, syscall.SIGTTOU)
	mode, _ := strconv.Atoi(os.Args[2])
	p, err := Start(Spec{Argv: os.Args[3:], Mode: Mode(mode), Stderr: "/dev/stdout"})
	if err == nil {
		err = p.Release()
	}
	if err != nil {
		panic(err)
	}
	<-p.Done()
	os.Exit(p.exitCode)
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func released(t *testing.T, spec Spec) *Child {
	t.Helper()
	p, err := Start(spec)
	testrig.Must(t, err)
	testrig.Must(t, p.Release())
	t.Cleanup(func() { testrig.Must(t, p.Stop(0)) })
	return p
}

func mustRun(t *testing.T, spec Spec) Result {
	t.Helper()
	result, err := Run(t.Context(), spec)
	testrig.Must(t, err)
	return result
}

func TestTheProgramWaitsForReleaseAndKeepsThePid(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	spec := Spec{Argv: sh("echo $$"), Stdout: out}
	abandoned, err := Start(spec)
	testrig.Must(t, err)
	abandoned.Abandon()
	p, err := Start(spec)
	testrig.Must(t, err)
	if _, ended := p.ExitCode(); ended || abandoned.Running() || testrig.ReadFile(t, out) != "" {
		t.Fatal("a program ran before its release")
	}
	testrig.Must(t, p.Release())
	<-p.Done()
	if got := testrig.ReadFile(t, out); got != fmt.Sprintln(p.PID) {
		t.Errorf("the program's pid is %s, not %d", got, p.PID)
	}
}

func TestAGateThatWasKilledIsAnError(t *testing.T) {
	p, err := Start(Spec{Argv: []string{"true"}})
	testrig.Must(t, err)
	testrig.Must(t, p.id.Signal(syscall.SIGKILL))
	<-p.Done()
	if err := p.Release(); err == nil || !strings.Contains(err.Error(), "status 137") {
		t.Errorf("Release gave %v", err)
	}
}

func TestTheStartLooksAsItDoesWithoutUs(t *testing.T) {
	for _, setting := range []string{"", "trap '' HUP INT TSTP; ulimit -Sn 123; " +
		"exec 3</dev/null 4</dev/null 7</dev/null;"} {
		for _, program := range []string{
			"grep -E ^Sig(Ign|Blk) /proc/self/status", "grep files /proc/self/limits", "ls /proc/self/fd", "env", "cat",
		} {
			output := func(argv ...string) testrig.Result {
				cmd := exec.Command("sh", append([]string{"-c", setting + `exec "$@"`, "sh"},
					append(argv, strings.Fields(program)...)...)...)
				cmd.Stdin = strings.NewReader("typed")
				return testrig.Finish(t, cmd)
			}
			if got, want := output(os.Args[0], shellArg, "0"), output(); got != want || want.Stdout == "" {
				t.Errorf("%s %s gives %+v, and without us %+v", setting, program, got, want)
			}
		}
	}
}

func TestEnvironmentLayers(t *testing.T) {
	t.Setenv("A", "own")
	t.Setenv("B", "own")
	t.Setenv("C", "own")
	t.Setenv("PWD", "/")
	got := mustRun(t, Spec{
		Argv:    []string{"printenv", "A", "B", "C", "_D", "PWD", "GOMEMLIMIT"},
		Cwd:     "/usr",
		Desktop: map[string]string{"B": "desktop", "C": "desktop", "PWD": "/home", "PATH": "/nowhere"},
		Env:     map[string]string{"C": "asked", "_D": "=x", "GOMEMLIMIT": "fatal to a Go gate"},
	})
	if want := (Result{Stdout: "own\ndesktop\nasked\n=x\n/usr\nfatal to a Go gate\n"}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestRunResults(t *testing.T) {
	for script, want := range map[string]Result{
		"echo a; echo b >/dev/stdout; echo c >&2; exit 3": {3, "a\nb\n", "c\n"},
		"kill -SEGV $$":             {ExitCode: 139},
		"head -c 1000000 /dev/zero": {Stdout: strings.Repeat("\x00", 1000000)},
	} {
		if got := mustRun(t, Spec{Argv: sh(script), Cwd: t.TempDir()}); got != want {
			t.Errorf("%s gave %d, %.20q, %q", script, got.ExitCode, got.Stdout, got.Stderr)
		}
	}
}

func TestRunDoesNotWaitForADaemon(t *testing.T) {
	daemon := idIn(t, mustRun(t, Spec{Argv: sh("sleep 1000 & echo $!")}).Stdout)
	if !daemon.Alive() {
		t.Error("the daemon has ended")
	}
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, Spec{Argv: []string{"sleep", "1000"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("Run gave %v", err)
	}
}

func TestOneFileForBothStreams(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, Spec{Argv: sh("echo one; echo two >&2; echo three"), Stdout: dir + "/log", Stderr: dir + "/./log"})
	if got := testrig.ReadFile(t, dir+"/log"); got != "one\ntwo\nthree\n" {
		t.Errorf("the log is %q", got)
	}
}

func TestOwnStreamsAreNotReopened(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	testrig.Tool(t, "", "sh", "-c", `{ echo before; "$0" --shell 0 sh -c 'echo during >&2'; echo after; } >"$1"`,
		os.Args[0], log)
	if got := testrig.ReadFile(t, log); got != "before\nduring\nafter\n" {
		t.Errorf("the log is %q", got)
	}
}

func TestLookupSkipsWhatCannotRun(t *testing.T) {
	dir := t.TempDir()
	testrig.Tool(t, dir, "sh", "-c", "mkdir -p a/prog b c && touch b/prog")
	testrig.WriteProgram(t, dir+"/c/prog", "#! /bin/sh -e\necho found")
	for _, spec := range []Spec{
		{Argv: []string{"prog"}, Cwd: dir, Env: map[string]string{"PATH": "a:b:c"}},
		{Argv: []string{"prog"}, Desktop: map[string]string{"PATH": dir + "/c"}},
		{Argv: []string{"./prog"}, Cwd: dir + "/c"},
	} {
		if got := mustRun(t, spec); got.Stdout != "found\n" {
			t.Errorf("%+v gave %+v", spec, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	testrig.Must(t, os.WriteFile(dir+"/plain", nil, 0o644))
	testrig.WriteProgram(t, dir+"/dos", "#!/bin/sh\r\n")
	testrig.WriteProgram(t, dir+"/bare", "echo hello\n")
	foreign := testrig.C(t, "int main(void) { return 0; }", "-Wl,--dynamic-linker=/lib/ld-other.so")
	for want, spec := range map[string]Spec{
		"command is empty":                  {},
		`"no-such-cmd": command not found`:  {Argv: []string{"no-such-cmd"}},
		"give each argument separately":     {Argv: []string{"ls -l"}},
		`write \./dos`:                      {Argv: []string{"dos"}, Cwd: dir},
		"/gone: no such file":               {Argv: []string{dir + "/gone"}},
		"is a directory":                    {Argv: []string{dir}},
		"not a regular file":                {Argv: []string{"/dev/null"}},
		"plain: .*not executable":           {Argv: []string{"plain"}, Env: map[string]string{"PATH": dir}},
		`bad interpreter "/bin/sh\\r"`:      {Argv: []string{dir + "/dos"}},
		"needs a #! line":                   {Argv: []string{dir + "/bare"}},
		"loader /lib/ld-other.so, does not": {Argv: []string{foreign}},
		"in .*/gone: no such file":          {Argv: []string{"true"}, Cwd: dir + "/gone"},
		"in .*/plain: not a directory":      {Argv: []string{"true"}, Cwd: dir + "/plain"},
		"open .*/gone/out.*no such file":    {Argv: []string{"true"}, Stdout: dir + "/gone/out"},
		"argument .* NUL":                   {Argv: []string{"true", "a\x00"}},
		"cannot name an environment":        {Argv: []string{"true"}, Env: map[string]string{"A=B": ""}},
		"fewer or shorter arguments":        {Argv: []string{"true", strings.Repeat("x", 1<<22)}},
	} {
		if _, err := Run(t.Context(), spec); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// idIn returns the process whose pid is the text, and ends it with the test.
func idIn(t *testing.T, text string) procfs.ID {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	testrig.Must(t, err)
	info, ok := procfs.Look(pid)
	if !ok {
		t.Fatalf("there is no process %d", pid)
	}
	t.Cleanup(func() { testrig.Must(t, info.Signal(syscall.SIGKILL)) })
	return info.ID
}

// announced waits for a script to write a pid to the file "pid".
func announced(t *testing.T, dir string) procfs.ID {
	t.Helper()
	var text []byte
	testrig.Await(t, "the pid", func() bool {
		text, _ = os.ReadFile(dir + "/pid")
		return len(text) > 0
	})
	return idIn(t, string(text))
}

func TestStop(t *testing.T) {
	const (
		child  = "sh -c 'echo $$ >pid; exec sleep 1000'"
		orphan = "(" + child + " &); touch orphaned; exec sleep 1000"
	)
	for name, test := range map[string]struct {
		script  string
		mode    Mode
		known   bool
		timeout time.Duration
		code    int
	}{
		"grandchild":        {script: "(" + child + "; :); :", timeout: time.Hour, code: 143},
		"handler":           {script: "trap 'exit 7' TERM; " + child + " & wait", timeout: time.Hour, code: 7},
		"stubborn":          {script: "trap '' TERM; " + child + "; :", timeout: 20 * time.Millisecond, code: 137},
		"orphan in session": {script: orphan, mode: Background, timeout: time.Hour, code: 143},
		"known orphan":      {script: orphan, known: true, timeout: time.Hour, code: 143},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			p := released(t, Spec{Argv: sh(test.script), Cwd: dir, Mode: test.mode})
			descendant := announced(t, dir)
			testrig.Await(t, "the orphaning", func() bool {
				_, err := os.Stat(dir + "/orphaned")
				return err == nil || test.script != orphan
			})
			var known []int
			if test.known {
				known = []int{descendant.PID}
			}
			testrig.Must(t, p.Stop(test.timeout, known...))
			if code, _ := p.ExitCode(); code != test.code || descendant.Alive() {
				t.Errorf("exit code %d; the descendant is alive: %v", code, descendant.Alive())
			}
		})
	}
}

func TestModes(t *testing.T) {
	self, _ := procfs.Look(os.Getpid())
	for mode, want := range map[Mode]struct{ shares, outlives bool }{
		Foreground: {shares: true}, Background: {}, Independent: {outlives: true},
	} {
		dir := t.TempDir()
		testrig.Must(t, syscall.Mkfifo(dir+"/fifo", 0o600))
		shell := exec.Command(os.Args[0], shellArg, strconv.Itoa(int(mode)), "sh", "-c",
			"cat >input; echo $$ >pid; read x <fifo; : >survived")
		shell.Dir, shell.Stdin = dir, strings.NewReader("typed")
		testrig.Must(t, shell.Start())
		program := announced(t, dir)
		info, _ := procfs.Look(program.PID)
		if input := testrig.ReadFile(t, dir+"/input"); (input == "typed") != want.shares ||
			(info.Session == self.Session) != want.shares {
			t.Errorf("mode %d read %q in session %d; ours is %d", mode, input, info.Session, self.Session)
		}
		_, _ = shell.Process.Kill(), shell.Wait()
		fifo, err := os.OpenFile(dir+"/fifo", os.O_RDWR, 0)
		testrig.Must(t, err)
		_, err = fifo.WriteString("\n")
		testrig.Must(t, err)
		testrig.Await(t, "the program's end", func() bool { return !program.Alive() })
		testrig.Must(t, fifo.Close())
		if _, err := os.Stat(dir + "/survived"); (err == nil) != want.outlives {
			t.Errorf("mode %d after the shell was killed: %v", mode, err)
		}
	}
}
