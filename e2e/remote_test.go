package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"probesh/internal/testrig"
)

// phone is a device on loopback, with a folder on the workstation to run probesh in.
type phone struct {
	*testrig.Device
	dir, ticker string
}

func newPhone(t *testing.T, options testrig.DeskOptions) phone {
	t.Helper()
	ticker := testrig.Compile(t, testrig.Fixture{Flags: []string{"-g"}, Files: []string{"testdata/sources/ticker.c"}})
	p := phone{Device: testrig.NewDevice(t, testrig.NewDesk(t, options)), dir: t.TempDir()}
	// A copy of its own, so that it is in no other test's probes.
	p.ticker = filepath.Join(p.Home, "ticker")
	testrig.Tool(t, "", "install", ticker, p.ticker)
	return p
}

// argv is the command line that runs probesh against the phone.
func (p phone) argv(t *testing.T, args ...string) []string {
	env := []string{"env", "PROBESH_SSH=" + p.SSH, "XDG_CACHE_HOME=" + p.dir}
	return append(append(env, testrig.Probesh(t), "--host", testrig.DeviceHost), args...)
}

func (p phone) command(t *testing.T, args ...string) *exec.Cmd {
	argv := p.argv(t, args...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = p.dir
	return cmd
}

// isInUse reports whether the ticker, the agent or its keeper is running: all are in the user's home.
func (p phone) isInUse() bool {
	programs, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range programs {
		if path, _ := os.Readlink(link); strings.HasPrefix(path, p.Home+"/") {
			return true
		}
	}
	return false
}

func TestLostLinkLeavesNothingAndKeepsTheEvents(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(phone){
		"closed": func(p phone) { p.Cut() },
		"silent": func(p phone) { p.Wire.Silent.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPhone(t, testrig.DeskOptions{})
			term := startTerminal(t, p.dir, p.argv(t, "trace", p.ticker, "tick", "n", "--save", "run.trace", "--",
				"sh", "-c", `trap "" TERM; ("$0" -1 &); "$0" -1`, p.ticker)...)
			term.expect(`n=20\b`)
			lose(p)
			term.expect(`link\s+to\s+\S+\s+was\s+lost`)
			term.wantExit(1)
			testrig.Await(t, "the device to clean up", func() bool { return !p.isInUse() })

			count := testrig.Run(t, "-c", `print(load_trace(argv[0]).count("tick"))`, filepath.Join(p.dir, "run.trace"))
			if n, _ := strconv.Atoi(strings.TrimSpace(count.Stdout)); n < 20 {
				t.Errorf("the recording has %q events, and 20 were shown: %s", count.Stdout, count.Stderr)
			}
		})
	}
}

func TestPasswordIsAskedForOnTheWorkstation(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]testrig.DeskOptions{
		"sudo": {Sudo: testrig.SudoPassword},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPhone(t, options)
			const prompt = `^tester@127.0.0.1: .*password.*: $`
			count := p.argv(t, "count", p.ticker, "tick", "--", p.ticker, "5")

			term := startTerminal(t, p.dir, count...)
			term.expect(prompt)
			term.send(testrig.Password + "\r")
			term.expect(`^ +5  tick`)
			term.wantExit(0)
			if strings.Contains(term.raw(), testrig.Password) || p.Logins.Load() != 1 {
				t.Errorf("%d logins, with this on the screen:\n%s", p.Logins.Load(), term.text())
			}

			term = startTerminal(t, p.dir, count...)
			term.expect(prompt)
			term.send("\x03")
			term.wantExit(130)

			got := testrig.Finish(t, exec.Command(count[0], count[1:]...))
			if got.Status != 1 || !strings.Contains(got.Stderr, "run probesh on a terminal") {
				t.Errorf("without a terminal: %+v", got)
			}
			testrig.Await(t, "the device to clean up", func() bool { return !p.isInUse() })
		})
	}
}

func TestPromptOnAnotherMachine(t *testing.T) {
	t.Parallel()
	p := newPhone(t, testrig.DeskOptions{})
	only := "/run/user/" + strconv.Itoa(testrig.UserID)
	testrig.Must(t, p.Command("cp", p.ticker, only+"/ticker").Run())
	term := startTerminal(t, p.dir, p.argv(t)...)
	term.expect(`probesh \[tester@127.0.0.1: nothing armed\]> `)
	term.send(`arm(resolve("` + only + "/tic\t")
	term.expect(only + `/ticker`)
	term.send("\x15")
	term.send(`arm(resolve("` + only + `/ticker", "unu` + "\t")
	term.expect(`"unused`)
	term.enter("\x15" + `arm(resolve("` + only + `/ticker", "tick"))`)
	term.enter(`p = launch(["` + only + `/ticker", "-1"])`)

	// Ctrl-C ends the wait, and neither the program nor the link.
	term.send("print('wait' + 'ing'); t = read_trace(until = p)\r")
	term.expect(`^waiting`, `\d+ events?`)
	term.send("\x03")
	term.expect(`running\]> `)
	term.enter(`print(t.interrupted, t.count("tick") > 0, p.running)`, `^True True True$`)
	term.send("\x04")
	term.wantExit(0)
}

func TestCtrlCReachesAProgramOnAnotherMachine(t *testing.T) {
	t.Parallel()
	p := newPhone(t, testrig.DeskOptions{})
	const script = `
arm(resolve(argv[0], "tick"))
program = launch(["sh", "-c", 'trap "exit 7" INT; echo started; "$0" -1', argv[0]])
trace = read_trace(until = program)
program.wait()
print("result", trace.interrupted, program.exit_code)`
	term := startTerminal(t, p.dir, p.argv(t, "-c", script, p.ticker)...)
	term.expect(`started`, `[1-9]\d* events`)
	term.send("\x03")
	term.expect(`result True 7$`)
	term.wantExit(0)
}

func TestSlowLinkCountsItsLosses(t *testing.T) {
	t.Parallel()
	p := newPhone(t, testrig.DeskOptions{})
	if got := testrig.Finish(t, p.command(t, "-c", "pass")); got.Status != 0 { // which copies probesh at full speed
		t.Fatalf("%+v", got)
	}
	p.Wire.RoundTrip, p.Wire.BitsPerSecond = 50*time.Millisecond, 2_000_000
	const script = `
configure(buffer_kb = 64)
arm(resolve(argv[0], "tick"), args = ["n"])
trace = read_trace(until = launch([argv[0], "1000000"]), check = False)
print(trace.lost > 0, len(trace.events("tick")) + trace.lost)`
	if got := testrig.Finish(t, p.command(t, "-c", script, p.ticker)); got.Stdout != "True 1000000\n" {
		t.Errorf("%+v", got)
	}
}
