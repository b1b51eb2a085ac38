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
	desk := testrig.NewDesk(t, testrig.DeskOptions{Sudo: testrig.SudoPassword})
	cmd := desk.Command(testrig.Probesh(t), "-c", script)
	terminal, err := pty.Start(cmd)
	testrig.Must(t, err)
	defer terminal.Close()
	defer time.AfterFunc(testrig.Patience, func() { _ = cmd.Process.Kill() }).Stop()

	for shown := bufio.NewReader(terminal); err == nil; {
		var text string
		text, err = shown.ReadString(':')
		screen += text
		if strings.HasSuffix(text, "password for "+testrig.UserName+":") {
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
