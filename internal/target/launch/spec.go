// Package launch starts programs so that none of their events is missed.
//
// The kernel filters events by pid, and a program has no pid until it runs. So
// this binary is started first, as a gate. The gate waits while its pid is
// added to the filter, and then becomes the program with execve.
package launch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Spec says what to start, and how.
type Spec struct {
	// Argv is the program and its arguments. A name without a slash is looked
	// up in PATH, and any other relative one is relative to Cwd.
	Argv []string
	// The program's environment is probesh's own, overridden by Desktop (a user
	// manager's variables), overridden by Env.
	Desktop, Env map[string]string
	// Cwd is probesh's own if empty.
	Cwd string
	// Stdout and Stderr are files to create, or empty for probesh's own streams.
	// "/dev/stdout" and "/dev/stderr" are those streams too, and are not reopened.
	Stdout, Stderr string
	Mode           Mode
	// JIT asks the runtimes that may be in the program to name their generated code; see NameFiles.
	JIT bool
}

// A Mode says how a program stands to probesh and its terminal.
type Mode int

const (
	// Foreground shares probesh's standard input and process group, so Ctrl-C
	// reaches the program. It is killed if probesh dies.
	Foreground Mode = iota
	// Background has a session of its own and no input, so it can neither take
	// a prompt's keystrokes nor get its Ctrl-C. It is killed if probesh dies.
	Background
	// Independent is like Background but outlives probesh, as a scope's program must.
	Independent
)

// check refuses what execve cannot carry.
func (s Spec) check() error {
	if len(s.Argv) == 0 || s.Argv[0] == "" {
		return errors.New(`the command is empty; give a program and its arguments, as in ["ls", "-l"]`)
	}
	for _, arg := range s.Argv {
		if strings.ContainsRune(arg, 0) {
			return fmt.Errorf("the argument %q holds a NUL byte, which no program can be given; remove it", arg)
		}
	}
	for name, value := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%q cannot name an environment variable; use a name without = or a NUL byte", name)
		}
		if strings.ContainsRune(value, 0) {
			return fmt.Errorf("the value of $%s holds a NUL byte, which no program can be given; remove it", name)
		}
	}
	return nil
}

// environment keeps the order of probesh's own variables; new ones follow, sorted.
func (s Spec) environment() []string {
	changes := map[string]string{}
	maps.Copy(changes, s.Desktop)
	// The manager's PWD is where the manager started, not where the program does.
	delete(changes, "PWD")
	if dir, err := filepath.Abs(s.Cwd); err == nil && s.Cwd != "" && os.Getenv("PWD") != "" {
		changes["PWD"] = dir
	}
	maps.Copy(changes, s.Env)
	if s.JIT {
		askForNames(changes)
	}

	env := os.Environ()
	for i, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if value, ok := changes[name]; ok {
			env[i] = name + "=" + value
			delete(changes, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		env = append(env, name+"="+changes[name])
	}
	return env
}
