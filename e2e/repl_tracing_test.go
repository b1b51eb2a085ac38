package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"probesh/internal/testrig"
)

// painter calls draw five times, under a hostile thread name. With an
// argument, it then tries to read the keyboard, and stays.
func painter(t *testing.T) string {
	t.Helper()
	sources := map[string]string{"painter.cc": `
#include <sys/prctl.h>
#include <unistd.h>
namespace gfx { struct Canvas { void draw(const char *label) {} void drop() {} }; }
int main(int argc, char **) {
	prctl(PR_SET_NAME, "\033[31mred");
	gfx::Canvas canvas;
	for (int i = 0; i < 5; i++) canvas.draw("\033]0;title\007");
	if (argc > 9) canvas.drop();
	if (argc == 1) return 0;
	char key;
	while (read(0, &key, 1) > 0) {}
	write(1, "painted\n", 8);
	pause();
}
`}
	return testrig.Compile(t, testrig.Fixture{Compiler: "g++", Flags: []string{"-g"}, Sources: sources})
}

func TestPromptTeachesTheWorkflow(t *testing.T) {
	t.Parallel()
	program := painter(t)
	term := startPrompt(t)
	term.enter(`file = "` + program[:len(program)-1] + "\t" + `"`)
	term.enter(`launch([file])`, `^error: nothing is armed`, `^ +arm\(resolve\(`)

	term.send(`sym = resolve(file, "gf` + "\t\t\t")
	term.expect(`"gfx::Canvas::dr`)
	term.send("\t")
	term.expect(`^draw +drop$`)
	term.enter("a\t" + `")`)
	term.enter("sym", `^gfx::Canvas::draw`, `painter.cc:4$`)
	term.enter(`functions(file, "gfx::*")`, `offset +size +function`, `::draw`, `::drop`)
	term.send(`probe = arm(sym, name = "draw", args = ["label"], ret = True)` + "\r")
	term.expect(`^probesh \[1 armed\]> $`)

	term.send(`p = launch([file, "stay"])` + "\r")
	term.expect(`painted$`)
	term.enter(`arm(resolve(file, "drop"))`, `^error: `, `\.stop\(\)$`, `late ?= ?True`)
	term.send("t = read_trace(until = p)\r")
	term.expect(`Ctrl-C ends the wait`)
	term.send(ctrlC)
	term.expect(`^probesh \[1 armed, running\]> $`)
	term.enter(`t.interrupted, t.count("dr`+"\t"+`"), p.running`, `^\(True, 5, True\)$`)
	term.enter("t", `^draw +5 +fired$`)
	term.enter("status()", `^draw +5 `, `running`, `^Next: `)
	for _, hostile := range []string{
		"t.events()", "t.events()[0]", "t.spans()", "t.events()[0].args", "table(t.events())", "t.events()[0].comm",
	} {
		term.enter(hostile, `\\x1b`)
	}
	if raw := term.raw(); strings.Contains(raw, "\x1b]0;") || strings.Contains(raw, "\x1b[31mred") {
		t.Error("the traced program wrote escape sequences through probesh")
	}

	term.enter(`tracepoint("sched:sched_process_exe`+"\t"+`")`, `^<Tracepoint sched:sched_process_exec>$`)
	term.send(ctrlD)
	term.wantExit(0)
}

func TestLeavingThePromptStopsWhatItLaunched(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	script := `arm(resolve(argv[0], "draw")); p = launch([argv[0], "stay"]); q = launch([argv[0], "stay"])`
	term := startTerminal(t, dir, "probesh", "-i", "-c", script, painter(t))
	term.expect(`probesh \[1 armed, running\]> `)
	term.enter(`run(["echo", str(p.pid), str(q.pid)], stdout = "pids")`)
	var p, q int
	pids, err := os.ReadFile(filepath.Join(dir, "pids"))
	testrig.Must(t, err)
	_, err = fmt.Sscan(string(pids), &p, &q)
	testrig.Must(t, err)

	testrig.Must(t, syscall.Kill(p, syscall.SIGKILL))
	term.expect(`^prog \(pid \d+\) has exited`, `^probesh \[1 armed, running\]> `)
	term.send(ctrlD)
	term.wantExit(0)
	if syscall.Kill(q, 0) == nil {
		t.Error("the launched program outlived the prompt")
	}
}

func TestSavedScriptRepeatsTheSession(t *testing.T) {
	t.Parallel()
	term := startPrompt(t)
	for _, line := range []string{
		`file = "` + painter(t) + `"`,
		`launch([file])`, // refused
		`arm(resolve(file, "draw"), name = "draw")`,
		`def calls(t):`, `  return t.count("draw") * scale`, `scale = 100`,
		`read_trace(until = launch([file]))`,
		`calls(_) + undefined`,
		`calls(_)`,
		`save_script("saved.star")`,
	} {
		term.enter(line)
	}
	cmd := exec.Command(testrig.Probesh(t), filepath.Join(term.cmd.Dir, "saved.star"))
	if got := testrig.Finish(t, cmd); got.Status != 0 || !strings.HasSuffix(got.Stdout, "\n500\n") {
		t.Errorf("got %+v", got)
	}

	again := startTerminal(t, term.cmd.Dir, "probesh", "-i", "saved.star")
	again.expect(`^500$`, `probesh \[1 armed\]> `)
	again.enter("scale = 2")
	again.enter("calls(read_trace(until = launch([file])))", `^10$`)
}

// On a terminal, Ctrl-C reaches the traced program too, and ends it.
func TestCtrlCEndsOnlyTheWaitOfAScript(t *testing.T) {
	t.Parallel()
	script := `
arm(resolve(argv[0], "draw"))
t = read_trace(until = launch(["sh", "-c", 'exec "$0" stay </dev/null', argv[0]]))
print("result", t.interrupted, t.count())`
	term := startTerminal(t, t.TempDir(), "probesh", "-c", script, painter(t))
	term.expect(`painted`, `Ctrl-C ends the wait`)
	term.send(ctrlC)
	term.expect(`result True 5$`)
	term.wantExit(0)
}

func TestPromptAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	desk := testrig.NewDesk(t, testrig.DeskOptions{Sudo: testrig.SudoPassword, Manager: true})
	term := startTerminal(t, desk.Home, desk.Login, testrig.Probesh(t))
	term.expect(idlePrompt)
	// Only root can list tracepoints, but Tab does not stop to ask for the password.
	const unfinished = `tracepoint("sched:sched_process_exe` + "\t"
	term.send(unfinished + ctrlC)
	term.enter(`probe = None`)
	term.send(`probe = arm(resolve("libc", "malloc"))` + "\r")
	term.expect(`password for`)
	term.enter(testrig.Password)
	term.enter(unfinished+`")`, `^<Tracepoint sched:sched_process_exec`)

	term.enter(`p = launch(["sleep", "1000"], scope = "app-nap")`)
	term.enter(`stop_scope("app-n`+"\t"+`") == [p.scope]`, `^True$`)
	term.send(ctrlD)
	term.wantExit(0)
	if strings.Contains(term.raw(), testrig.Password) {
		t.Error("the password was shown")
	}
}
