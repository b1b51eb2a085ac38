package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	cut := func(p phone) { p.Cut() }
	silence := func(p phone) { p.Wire.Silent.Store(true) }
	// Each tool reads in its own way. twenty is what it shows once it has that many events.
	for name, test := range map[string]struct {
		lose   func(phone)
		tool   []string
		twenty string
	}{
		"closed": {cut, []string{"count"}, `[\d,]{3,} events`},
		"stream": {cut, []string{"count", "--interval", "1"}, `^ +[\d,]{3,}  tick`},
		"silent": {silence, []string{"latency"}, `[\d,]{3,} events`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPhone(t, testrig.DeskOptions{})
			// One ticker is an orphan, and neither heeds SIGTERM.
			args := append(slices.Clone(test.tool), p.ticker, "tick", "--save", "run.trace", "--",
				"sh", "-c", `trap "" TERM; ("$0" -1 &); "$0" -1`, p.ticker)
			term := startTerminal(t, p.dir, p.argv(t, args...)...)
			term.expect(test.twenty)
			test.lose(p)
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
		"sudo":   {Sudo: testrig.SudoPassword},
		"doas":   {Sudo: testrig.OnlyDoas},
		"script": {Sudo: testrig.SudoOverDoas},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPhone(t, options)
			const prompt = `^tester@127.0.0.1: .*password.*: $`
			count := p.argv(t, "count", p.ticker, "tick", "--", p.ticker, "5")

			term := startTerminal(t, p.dir, count...)
			term.expect(prompt)
			if options.Sudo == testrig.SudoPassword { // doas gives only one try
				term.send("wrong\r")
				term.expect(`try again`, prompt)
			}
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
	// The link would take over a minute for all of these random strings.
	p.Wire.RoundTrip, p.Wire.BitsPerSecond = 50*time.Millisecond, 4_000_000
	program := testrig.C(t, `
		#include <stdlib.h>
		__attribute__((noipa)) void say(const char *text) {}
		int main(void) {
			static char text[1001];
			for (int n = 0; n < 40000; n++) {
				for (int i = 0; i < 1000; i++)
					text[i] = 1 + random() % 255;
				say(text);
			}
		}`, "-g", "-O1")
	const script = `
configure(buffer_kb = 256)
arm(resolve(argv[0], "say"), args = ["text"])
trace = read_trace(until = launch(argv), check = False)
print(trace.lost > 0, len(trace.events("say")) + trace.lost >= 40000)`
	if got := testrig.Finish(t, p.command(t, "-c", script, program)); got.Stdout != "True True\n" {
		t.Errorf("%+v", got)
	}
}
