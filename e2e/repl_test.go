package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"probesh/internal/testrig"
)

const (
	idlePrompt = `probesh \[nothing armed\]> `

	ctrlC, ctrlD, ctrlR, ctrlZ = "\x03", "\x04", "\x12", "\x1a"
	upKey, leftKey, deleteKey  = "\x1b[A", "\x1b[D", "\x1b[3~"
)

func marked(paste string) string { return "\x1b[200~" + paste + "\x1b[201~" }

func TestPromptRunsStatements(t *testing.T) {
	t.Parallel()
	term := startPrompt(t)
	term.enter("def f():")
	term.enter("    return x + later()")
	term.enter("")
	term.enter("f()", `error: undefined: x`)
	term.enter("def later(): return 40")
	term.enter("x = 2")
	term.enter("f()", `^42$`)
	term.enter("_ + 1", `^43$`)
	term.enter("1 +* 2", `^error: syntax error`)
	term.enter("list(range(100000))", `… and [\d,]+ more`)
	term.enter(`"\x1b[2J"`, `^"\\x1b\[2J"$`)
	term.enter("help", `five steps`)
	term.enter("help(hist)", `^hist\(values, unit=None, log=None\)$`, `hist\(\[`)
	// Neither of these keys is the end of input.
	term.enter("\x00"+deleteKey+"7x"+leftKey+deleteKey, `^7$`)

	term.enter("for i in [3]:")
	term.enter("  print(i * 111)")
	term.send(ctrlD)
	term.expect(`^333$`)
	term.wantExit(0)
}

func TestPromptTakesPastes(t *testing.T) {
	t.Parallel()
	const script = "def f(x):\r\tif x:\r\t\treturn 'a\tb'\r\r\treturn ro\t# not round\rro = 5\rprint([f(1), f(0)])\r"
	term := startPrompt(t)
	for _, paste := range []string{marked(script), script, strings.ReplaceAll(script, "\r", "\r\n")} {
		term.send(paste)
		term.expect(`^\["a\\tb", 5\]$`, idlePrompt)
	}

	term.send(marked("x = 1\rfail('stop')\rx = 2\r"))
	term.expect(`error: stop`, `rest of the paste was not run`, idlePrompt)
	term.enter(marked("x * 1")+"0", `^10$`)
}

func TestPromptCompletes(t *testing.T) {
	t.Parallel()
	term := startPrompt(t)
	term.enter("format_d\t(1500)", `^"1.50 µs"$`)
	term.send("json.\t")
	term.expect(`^decode +encode +encode_indent +indent$`)
	term.enter("d\t('[8]')", `^\[8\]$`)
	term.enter("round(1.26, nd\t1)", `^1.3$`)

	testrig.Must(t, os.WriteFile(filepath.Join(term.cmd.Dir, "module.star"), []byte("m = 9"), 0o644))
	term.enter(`load("mod` + "\t" + `", "m")`)
	term.enter("m", `^9$`)
}

func TestPromptCompletesMarkers(t *testing.T) {
	t.Parallel()
	term := startPrompt(t)
	term.enter(`python = "/usr/bin/python3"`)
	term.enter(`usdt(python, "python:gc__s`+"\t"+`").name`, `^"python:gc__start"$`)
	term.enter(`resolve(python, "python:gc__start..python:gc__d`+"\t"+`").name`, `^"python:gc__start..python:gc__done"$`)
}

func TestCtrlCNeverEndsThePrompt(t *testing.T) {
	t.Parallel()
	term := startPrompt(t)
	term.enter("if True:")
	term.send("  unfinished" + ctrlC)
	term.expect(`\^C`, idlePrompt)
	for _, stuck := range []string{
		"def spin():\r  while True: pass\rprint(6 * 7); catch(spin)",
		"print(6 * 7); sleep(1000)",
	} {
		term.send(stuck + "\r")
		term.expect(`^42$`)
		term.send(ctrlC)
		term.expect(`^interrupted$`, idlePrompt)
	}
	testrig.Must(t, term.cmd.Process.Signal(syscall.SIGINT))
	testrig.Await(t, "the signal to be taken", func() bool {
		return strings.Contains(testrig.Proc(t, term.cmd.Process.Pid, "status"), "ShdPnd:\t0000000000000000")
	})
	// Its handler may still run late enough to stop a statement, but only one.
	term.send("exit(3)\rexit(3)\r")
	term.wantExit(3)
}

func TestSignalsRestoreTheTerminal(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		term := startPrompt(t)
		term.send("half a line")
		term.expect("half a line")
		testrig.Must(t, term.cmd.Process.Signal(signal))
		term.wantExit(128 + int(signal))
	}
}

func TestCtrlZAndFg(t *testing.T) {
	t.Parallel()
	// Unlike bash, dash does not mend the terminal after a job.
	term := startTerminal(t, t.TempDir(), "PS1=outer$ ", "sh", "-i")
	term.send("probesh\r")
	term.expect(idlePrompt)
	term.send("6 *" + ctrlZ)
	term.expect(`Stopped`, `outer\$ `)
	if term.mode() != term.original {
		t.Error("the terminal was not restored for the outer shell")
	}
	term.send("fg\r")
	term.expect(idlePrompt + `6 \*`)
	term.enter(" 7", `^42$`)
	term.send(ctrlD)
	term.expect(`outer\$ `)
	term.send("exit\r")
	term.wantExit(0)
}

func TestHistoryIsSharedAndSearchable(t *testing.T) {
	t.Parallel()
	first := startPrompt(t)
	first.send(ctrlR + "nothing yet" + ctrlC)
	second := startTerminal(t, first.cmd.Dir, "probesh")
	second.expect(idlePrompt)
	first.enter(`"from " + "first"`, `^"from first"$`)
	second.enter(`"from " + "second"`, `^"from second"$`)
	first.send(ctrlD)
	first.wantExit(0)

	third := startTerminal(t, first.cmd.Dir, "probesh")
	third.expect(idlePrompt)
	third.enter(upKey, `^"from second"$`)
	third.enter(ctrlR+"first", `^"from first"$`)
	third.enter(upKey+` + "!"`, `^"from first!"$`)

	// A block comes back whole, in this shell and in the next.
	third.enter("for n in [6]:\r  print(n * 7)\r", `^42$`)
	third.enter(upKey+"; print(n * 8)", `^42\n48$`)
	fourth := startTerminal(t, first.cmd.Dir, "probesh")
	fourth.expect(idlePrompt)
	fourth.enter(upKey, `^42\n48$`)
}

func TestColour(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		term := startTerminal(t, t.TempDir(), setting, "probesh")
		term.expect(idlePrompt)
		term.enter("hist([1]); help(); fail()", "error:")
		if got := regexp.MustCompile(`\x1b\[[0-9;]*m`).MatchString(term.raw()); got != want {
			t.Errorf("with %s, colour is %v", setting, got)
		}
	}
}
