package e2e

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"probesh/internal/testrig"
)

// answerSudo runs a script on a terminal, as a user whose sudo wants a password.
// It types the next reply at each prompt, and returns all that was shown.
func answerSudo(t *testing.T, script string, replies ...string) (screen string, status int) {
	return answerPrompts(t, testrig.SudoPassword, []string{testrig.Probesh(t), "-c", script}, replies...)
}

func answerPrompts(t *testing.T, sudo testrig.Sudo, argv []string, replies ...string) (screen string, status int) {
	desk := testrig.NewDesk(t, testrig.DeskOptions{Sudo: sudo})
	cmd := desk.Command(argv...)
	terminal, err := pty.Start(cmd)
	testrig.Must(t, err)
	defer terminal.Close()
	defer time.AfterFunc(testrig.Patience, func() { _ = cmd.Process.Kill() }).Stop()

	for shown := bufio.NewReader(terminal); err == nil; {
		var text string
		text, err = shown.ReadString(':')
		screen += text
		if strings.HasSuffix(text, "password for "+testrig.UserName+":") || strings.HasSuffix(text, ") password:") {
			if len(replies) == 0 {
				t.Fatalf("one prompt too many:\n%s", screen)
			}
			_, err = io.WriteString(terminal, replies[0])
			replies = replies[1:]
		}
	}
	_ = cmd.Wait()
	if len(replies) > 0 {
		t.Fatalf("too few prompts:\n%s", screen)
	}
	return screen, cmd.ProcessState.ExitCode()
}

const armTwice = `
for name in ["one", "two"]:
    arm(resolve("libc", "mkfifo"), name = name)
    print(name, "counted", read_trace(until = launch(["mkfifo", name])).count(name))
    disarm()
`

func TestSudoAsksOnceOnATerminal(t *testing.T) {
	t.Parallel()
	screen, status := answerSudo(t, armTwice, testrig.Password+"\n")
	bothCounted := strings.Contains(screen, "one counted 1\r\n") && strings.Contains(screen, "two counted 1\r\n")
	if status != 0 || !bothCounted || strings.Contains(screen, testrig.Password) {
		t.Errorf("exit status %d, with this on the screen:\n%s", status, screen)
	}
}

func TestCtrlCAtSudosPromptEndsProbesh(t *testing.T) {
	t.Parallel()
	if screen, status := answerSudo(t, armTwice, "\x03"); status != 130 {
		t.Errorf("exit status %d, with this on the screen:\n%s", status, screen)
	}
}

func TestDoasAsksOnceAndGivesTheTerminalBack(t *testing.T) {
	t.Parallel()
	const readsTheTerminal = `
print("(again) password:")
print("it read", run(["head", "-n", "1"]).stdout)
`
	for _, kind := range []testrig.Sudo{testrig.OnlyDoas, testrig.SudoOverDoas} {
		argv := []string{testrig.Probesh(t), "-c", armTwice + readsTheTerminal}
		screen, status := answerPrompts(t, kind, argv, testrig.Password+"\n", "a line\n")
		didAll := strings.Contains(screen, "two counted 1\r\n") && strings.Contains(screen, "it read a line")
		if status != 0 || !didAll || strings.Contains(screen, testrig.Password) {
			t.Errorf("%s: exit status %d, with this on the screen:\n%s", kind, status, screen)
		}
	}
}

func TestCtrlCAtDoassPromptEndsProbesh(t *testing.T) {
	t.Parallel()
	argv := []string{testrig.Probesh(t), "-c", armTwice}
	// doas misses a signal that comes between its prompt and its read, until that returns.
	if screen, status := answerPrompts(t, testrig.SudoOverDoas, argv, "\x03\n"); status != 130 {
		t.Errorf("exit status %d, with this on the screen:\n%s", status, screen)
	}
}

func TestUnderDoasOnlyTheKeeperStaysRoot(t *testing.T) {
	t.Parallel()
	const script = `arm(resolve("libc", "mkfifo")); print(run(["id", "-un"]).stdout); launch(["id", "-un"]).wait()`
	argv := []string{"sudo", testrig.Probesh(t), "-c", script}
	screen, status := answerPrompts(t, testrig.SudoOverDoas, argv, testrig.Password+"\n")
	if status != 0 || strings.Count(screen, "\n"+testrig.UserName+"\r") != 2 {
		t.Errorf("exit status %d, with this on the screen:\n%s", status, screen)
	}
}
