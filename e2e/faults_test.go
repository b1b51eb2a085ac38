package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"probesh/internal/kernel/procfs"
	"probesh/internal/testrig"
)

const tracefsRoot = "/sys/kernel/tracing"

func ticker(t *testing.T) string {
	t.Helper()
	return testrig.Compile(t, testrig.Fixture{
		Files: []string{"testdata/sources/ticker.c"}, Flags: []string{"-O1"}, Output: "ticker",
	})
}

// run is a probesh that a test acts on while it runs. Its script has armed
// tick, in the ticker that is named by the variable ticker.
type run struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	pipe   io.ReadCloser
	stdout *bufio.Reader
	errors string // the file that takes its standard error
	// group names its instance and its events, and keeper is the keeper's pid.
	group  string
	keeper int
}

// onBothEngines runs a test once for each engine.
func onBothEngines(t *testing.T, test func(t *testing.T, engine string)) {
	t.Helper()
	t.Parallel()
	for _, engine := range []string{"bpf", "ftrace"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

func startRun(t *testing.T, engine, script string) *run {
	t.Helper()
	prelude := `ticker = argv[0]; arm(resolve(ticker, "tick"), args = ["arg0:s32"], ret = True); ` +
		`print("armed"); sleep(0)` + "\n"
	cmd := exec.Command(testrig.Probesh(t), "--engine", engine, "--verbose", "-c", prelude+script, ticker(t))
	r := &run{t: t, cmd: cmd, errors: filepath.Join(t.TempDir(), "stderr")}
	stderr, err := os.Create(r.errors)
	testrig.Must(t, err)
	defer stderr.Close()
	r.cmd.Stderr, r.cmd.SysProcAttr = stderr, &syscall.SysProcAttr{Setpgid: true}
	r.stdin, err = r.cmd.StdinPipe()
	testrig.Must(t, err)
	r.pipe, err = r.cmd.StdoutPipe()
	testrig.Must(t, err)
	r.stdout = bufio.NewReader(r.pipe)
	testrig.Start(t, r.cmd)
	r.expect("armed")
	match := regexp.MustCompile(`probesh_(\d+)_\w+`).FindStringSubmatch(r.stderr())
	r.group = match[0]
	r.keeper, _ = strconv.Atoi(match[1])
	return r
}

func (r *run) line() string {
	r.t.Helper()
	line, err := r.stdout.ReadString('\n')
	if err != nil {
		r.t.Fatalf("its output ended: %v\n%s", err, r.stderr())
	}
	return strings.TrimSpace(line)
}

func (r *run) expect(want string) {
	r.t.Helper()
	if got := r.line(); got != want {
		r.t.Fatalf("it printed %q, not %q\n%s", got, want, r.stderr())
	}
}

// program reads a pid that the script prints.
func (r *run) program() procfs.ID {
	r.t.Helper()
	pid, err := strconv.Atoi(r.line())
	testrig.Must(r.t, err)
	info, _ := procfs.Look(pid)
	return info.ID
}

func (r *run) stderr() string {
	text, _ := os.ReadFile(r.errors)
	return string(text)
}

func (r *run) status() int {
	_ = r.cmd.Wait()
	return r.cmd.ProcessState.ExitCode()
}

// leftovers lists what the session still has in the kernel.
func (r *run) leftovers() []string {
	found, err := filepath.Glob(filepath.Join(tracefsRoot, "*", r.group+"*"))
	testrig.Must(r.t, err)
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", r.keeper))
	testrig.Must(r.t, err)
	for _, path := range descriptors {
		if info, _ := os.ReadFile(path); strings.Contains(string(info), "probe_multi") {
			found = append(found, path)
		}
	}
	return found
}

func (r *run) expectEnd(status int) {
	r.t.Helper()
	if got := r.status(); got != status {
		r.t.Errorf("its status is %d, not %d\n%s", got, status, r.stderr())
	}
	if left := r.leftovers(); len(left) > 0 {
		r.t.Errorf("it left %q", left)
	}
}

const launchForever = `p = launch([ticker, "-1"], stdout = "/dev/null"); print(p.pid); sleep(0)` + "\n"

// awaitTest holds a script until the test closes its standard input.
const awaitTest = `launch(["cat"]).wait()` + "\n"

func TestNothingIsLeftBehind(t *testing.T) {
	onBothEngines(t, nothingIsLeftBehind)
}

func nothingIsLeftBehind(t *testing.T, engine string) {
	for _, c := range []struct {
		name, script string
		signal       syscall.Signal
		status       int
	}{
		{name: "success", script: awaitTest},
		{name: "error", script: awaitTest + `fail("no")`, status: 1},
		{name: "Ctrl-C", script: "while True: pass", signal: syscall.SIGINT, status: 130},
		{name: "SIGTERM", script: "read_trace(seconds = 600)", signal: syscall.SIGTERM, status: 143},
		{name: "SIGHUP", script: "p.wait()", signal: syscall.SIGHUP, status: 129},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := startRun(t, engine, `arm(resolve(ticker, "unused"), everywhere = True)`+"\n"+launchForever+c.script)
			program := r.program()
			if len(r.leftovers()) != map[string]int{"bpf": 2, "ftrace": 3}[engine] {
				t.Fatalf("it should have two links, or two instances and a group, but has %q", r.leftovers())
			}
			if c.signal != 0 {
				testrig.Must(t, r.cmd.Process.Signal(c.signal))
			}
			testrig.Must(t, r.stdin.Close())
			if r.expectEnd(c.status); program.Alive() {
				t.Error("the launched program still runs")
			}
		})
	}
}

func TestAnOrphanedDescendantIsStopped(t *testing.T) {
	t.Parallel()
	const daemonise = `launch(["sh", "-c", "setsid %s -1 </dev/null >/dev/null & echo $!" % ticker]).wait()`
	r := startRun(t, "auto", daemonise+"\n"+awaitTest)
	orphan := r.program()
	if !orphan.Alive() {
		t.Fatal("the orphan never ran")
	}
	testrig.Must(t, r.stdin.Close())
	if r.expectEnd(0); orphan.Alive() {
		t.Error("the orphan still runs")
	}
}

func TestTheKeeperCleansUpAfterAKilledShell(t *testing.T) {
	onBothEngines(t, theKeeperCleansUpAfterAKilledShell)
}

func theKeeperCleansUpAfterAKilledShell(t *testing.T, engine string) {
	r := startRun(t, engine, launchForever+"p.wait()")
	program := r.program()
	testrig.Must(t, syscall.Kill(-r.cmd.Process.Pid, syscall.SIGKILL))
	r.status()
	testrig.Await(t, "the probes to go", func() bool { return len(r.leftovers()) == 0 && !program.Alive() })
}

func TestAClosedOutputEndsTheRunQuietly(t *testing.T) {
	t.Parallel()
	r := startRun(t, "auto", `while True: print("x" * 100)`)
	testrig.Must(t, r.pipe.Close())
	if r.expectEnd(141); strings.Contains(r.stderr(), "error") {
		t.Errorf("it complained:\n%s", r.stderr())
	}
}

func TestCtrlCEndsOnlyTheWait(t *testing.T) {
	t.Parallel()
	r := startRun(t, "auto", `launch([ticker, "5"]).wait(); print("waiting"); `+
		`t = read_trace(seconds = 600); print(t.interrupted, t.count())`)
	r.expect("waiting")
	testrig.Must(t, r.cmd.Process.Signal(syscall.SIGINT))
	r.expect("True 5")
	r.expectEnd(0)
}

func TestEventsSurviveTheKeeper(t *testing.T) {
	onBothEngines(t, eventsSurviveTheKeeper)
}

func eventsSurviveTheKeeper(t *testing.T, engine string) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		r := startRun(t, engine, `launch([ticker, "7"]).wait(); print("waiting")
print(catch(read_trace, seconds = 600).error)
print(len(read_trace().spans()), probes())
arm(resolve(ticker, "tick"))
print(read_trace(until = launch([ticker, "2"])).count())`)
		r.expect("waiting")
		testrig.Must(t, syscall.Kill(r.keeper, signal))
		const outcome = "probes have been removed; the events so far are kept"
		if said := r.line(); !strings.Contains(said, "the keeper") || !strings.Contains(said, outcome) {
			t.Errorf("after %v, the error is %q", signal, said)
		}
		r.expect("7 []")
		r.expect("2")
		r.expectEnd(0)
	}
}

func TestAnOverrunIsCountedAndNeverPairedAcross(t *testing.T) {
	onBothEngines(t, anOverrunIsCountedAndNeverPairedAcross)
}

func anOverrunIsCountedAndNeverPairedAcross(t *testing.T, engine string) {
	r := startRun(t, engine, `configure(buffer_kb = 16)
p = launch(["sh", "-c", "echo ready; read go; %s 5000; echo done" % ticker])
t = read_trace(until = p)
print(t.lost > 0, len(t.events()) + t.lost, [s for s in t.spans() if s.duration < 0], len(t.spans()) <= t.count())`)
	r.expect("ready")
	testrig.Must(t, syscall.Kill(r.keeper, syscall.SIGSTOP))
	testrig.Must(t, r.stdin.Close())
	r.expect("done")
	testrig.Must(t, syscall.Kill(r.keeper, syscall.SIGCONT))
	r.expect("True 10000 [] True")
	if r.expectEnd(0); !regexp.MustCompile(`warning: [\d,]+ events lost.*buffer_kb`).MatchString(r.stderr()) {
		t.Errorf("it gave no warning:\n%s", r.stderr())
	}
}

func TestTwentyAtOnce(t *testing.T) {
	program := ticker(t)
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			calls := strconv.Itoa(100 + i)
			got := testrig.Run(t, "count", program, "tick", "--", program, calls)
			if got.Status != 0 || got.Stderr != "" || !strings.HasSuffix(got.Stdout, " "+calls+"  tick\n") {
				t.Errorf("for %s calls: %+v", calls, got)
			}
		})
	}
	group.Wait()
}

func appendTo(t *testing.T, path, line string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	testrig.Must(t, err)
	defer file.Close()
	_, err = file.WriteString(line + "\n")
	testrig.Must(t, err)
}

func TestCleanRemovesOnlyWhatTheDeadLeft(t *testing.T) {
	living := startRun(t, "ftrace", awaitTest+`print(read_trace(until = launch([ticker, "3"])).count())`)
	dead := startRun(t, "ftrace", "sleep(600)")

	// Another tool's probe and buffer, with names much like ours.
	foreign := fmt.Sprintf("probesh_other%d", os.Getpid())
	instance := filepath.Join(tracefsRoot, "instances", foreign)
	appendTo(t, filepath.Join(tracefsRoot, "uprobe_events"), fmt.Sprintf("p:%s/theirs %s:0x1000", foreign, ticker(t)))
	defer appendTo(t, filepath.Join(tracefsRoot, "uprobe_events"), "-:"+foreign+"/theirs")
	testrig.Must(t, os.Mkdir(instance, 0o700))
	defer os.Remove(instance)
	appendTo(t, filepath.Join(instance, "trace_marker"), "their data")

	// While its shell lives, and may want the events, only clean removes a dead keeper's session.
	dead.killKeeperUnnoticed()
	runAnother(t)
	if len(dead.leftovers()) == 0 {
		t.Fatal("there is nothing to clean")
	}

	got := testrig.Run(t, "clean")
	onlyTheDead := strings.Contains(got.Stdout, dead.group) && !strings.Contains(got.Stdout, living.group)
	if got.Status != 0 || !onlyTheDead || len(dead.leftovers()) > 0 {
		t.Errorf("clean gave %+v, and left %q", got, dead.leftovers())
	}
	testrig.Must(t, living.stdin.Close())
	living.expect("3")
	living.expectEnd(0)
	data, err := os.ReadFile(filepath.Join(instance, "trace"))
	testrig.Must(t, err)
	events, _ := filepath.Glob(filepath.Join(tracefsRoot, "events", foreign, "*"))
	theirEvent := filepath.Join(tracefsRoot, "events", foreign, "theirs")
	if !strings.Contains(string(data), "their data") || !slices.Contains(events, theirEvent) {
		t.Errorf("the other tool's buffer or probe was touched: %q, %q", data, events)
	}
}

// killKeeperUnnoticed stops the shell, and then kills the keeper.
func (r *run) killKeeperUnnoticed() {
	r.t.Helper()
	keeper, _ := procfs.Look(r.keeper)
	testrig.Must(r.t, r.cmd.Process.Signal(syscall.SIGSTOP))
	r.t.Cleanup(func() { _ = r.cmd.Process.Kill() })
	testrig.Must(r.t, syscall.Kill(r.keeper, syscall.SIGKILL))
	testrig.Await(r.t, "the keeper to die", func() bool { return !keeper.Alive() })
}

func runAnother(t *testing.T) {
	t.Helper()
	if got := testrig.Run(t, "count", ticker(t), "tick", "--", ticker(t), "1"); got.Status != 0 {
		t.Fatalf("another run gave %+v", got)
	}
}

func TestTheNextRunRemovesADeadSession(t *testing.T) {
	living := startRun(t, "ftrace", awaitTest+`print(read_trace(until = launch([ticker, "3"])).count())`)
	dead := startRun(t, "ftrace", "sleep(600)")
	dead.killKeeperUnnoticed()
	testrig.Must(t, dead.cmd.Process.Kill())
	dead.status()
	runAnother(t)
	// Some other probesh may have got there first, and still be at it.
	testrig.Await(t, "the dead session to go", func() bool { return len(dead.leftovers()) == 0 })
	testrig.Must(t, living.stdin.Close())
	living.expect("3")
	living.expectEnd(0)
}

func TestAWaitOnATerminalShowsProgress(t *testing.T) {
	t.Parallel()
	term := startTerminal(t, t.TempDir(), "probesh", "count", ticker(t), "tick", "--", ticker(t), "-1")
	term.expect(`tracing: [\d.]+ s, [1-9][\d,]* events, 0 lost`)
	term.send("\x03")
	term.expect(`calls +function\s+\d+ +tick`)
	term.wantExit(0)
}

func TestTheDescendantsOfAKilledShellEnd(t *testing.T) {
	t.Parallel()
	const script = `
family = "(setsid %s -1 & echo $!); trap '' TERM; %s -1 & echo $!; %s -1 & kill -STOP $!; echo $!; wait"
launch(["sh", "-c", family % (ticker, ticker, ticker)]).wait()`
	r := startRun(t, "auto", script)
	orphan, stubborn, stopped := r.program(), r.program(), r.program()
	testrig.Must(t, r.cmd.Process.Kill())
	testrig.Await(t, "the descendants to end", func() bool {
		return !orphan.Alive() && !stubborn.Alive() && !stopped.Alive() && len(r.leftovers()) == 0
	})
	r.status()
}
