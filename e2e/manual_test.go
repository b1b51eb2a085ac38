package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"probesh/internal/testrig"
)

// examplePrelude is the session that the examples of the reference take for granted.
const examplePrelude = `
arm(resolve("libc", "malloc"), ret = True)
arm(resolve("libc", "opendir"), name = "frame", ret = True)
arm(resolve("libc", "readdir"), name = "draw")
trace = read_trace(until = launch(["ls", "/", "/usr"], stdout = "/dev/null"))
trace.save("phone.trace")
`

func TestExamplesOfTheReferenceRun(t *testing.T) {
	t.Parallel()
	// These would act on the machine's own programs and kept sessions, take
	// seconds, or need the prompt. They are only compiled.
	onlyCompiled := []string{
		"stop_scope", "attach", "keep", "resume", "discard", "diagnose", "join_traces", "save_script", "exit",
	}
	manual, err := os.ReadFile("../docs/builtins.md")
	testrig.Must(t, err)
	example := regexp.MustCompile("(?s)```python\n(.*?)\n```(?:\n\n```output\n(.*?)```)?")

	const divider = "next example"
	script := examplePrelude
	var examples [][]string // each is a match: all of it, the code, the output
	for _, section := range regexp.MustCompile(`\n####? `).Split(string(manual), -1) {
		name, _, _ := strings.Cut(section, "\n")
		if match := example.FindStringSubmatch(section); match != nil {
			examples = append(examples, match)
			script += "print('" + divider + "')\n"
			script += "def example():\n    " + strings.ReplaceAll(match[1], "\n", "\n    ") + "\n"
			if !slices.Contains(onlyCompiled, name) {
				script += "example()\nif not probes():\n    arm(resolve('libc', 'malloc'))\n"
			}
		}
	}
	cmd := exec.Command(testrig.Probesh(t))
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(script+"print('all ran')\n")
	got := testrig.Finish(t, cmd)
	if len(examples) == 0 || got.Status != 0 || !strings.HasSuffix(got.Stdout, "all ran\n") {
		t.Fatalf("%d examples gave status %d:\n%s", len(examples), got.Status, got.Stderr)
	}
	for i, printed := range strings.Split(got.Stdout, divider+"\n")[1:] {
		if code, shown := examples[i][1], examples[i][2]; shown != "" {
			compareOutput(t, code, testrig.Result{Stdout: printed}, shown, true)
		}
	}
}
