package session

import (
	"fmt"
	"strconv"
	"strings"
)

// checkLaunchRule refuses a launch with nothing armed.
func checkLaunchRule(armed []*Probe, argv []string) error {
	if len(armed) > 0 {
		return nil
	}
	if len(argv) == 0 {
		argv = []string{"PROGRAM"}
	}
	return fmt.Errorf(`nothing is armed, so this launch would record nothing; it was not started
Arm first, then launch:
    arm(resolve(%q, "FUNCTION"))
    proc = launch(%s)
To run a program untraced, use run()`, argv[0], listLiteral(argv))
}

// checkArmRule refuses to arm while a launched process lives.
func checkArmRule(processes []*Process, subjects []Subject, late bool) error {
	for i, p := range processes {
		if late || p.Attached() || !p.Running() {
			continue
		}
		return fmt.Errorf("%s (pid %d) is already running: "+
			`a probe armed now misses what it has done so far, and on some kernels never fires
Stop it, arm, then launch again:
    launched()[%d].stop()
    arm(%s)
    proc = launch(%s)
To arm it as it runs, add late=True; probesh then checks that the probe is in place`,
			p.Argv[0], p.PID, i, subjectLiteral(subjects), listLiteral(p.Argv))
	}
	return nil
}

func subjectLiteral(subjects []Subject) string {
	switch {
	case len(subjects) != 1:
		return "..."
	case subjects[0].Other != nil:
		return subjects[0].Other.Literal()
	}
	symbol := subjects[0].Symbol
	return fmt.Sprintf("resolve(%q, %q)", symbol.Binary.File.Path, symbol.Spelling())
}

func listLiteral(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
