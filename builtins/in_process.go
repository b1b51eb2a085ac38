package builtins

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"probesh/internal/kernel/procfs"
	"probesh/internal/ui/flags"
	"probesh/internal/ui/render"
)

var pidArg = Arg{"pid", "take `file` as this process sees it: a library's name means the one that it has mapped, " +
	"even if that is deleted, and an absolute path lies in its root. " +
	"The other builtins that take a file have it too"}

// unpackFile is Unpack for a builtin whose first argument is a file and whose last is a
// pid. It gives the file as that process sees it.
func (c *Call) unpackFile(file *string, between ...any) (err error) {
	var pid int32
	if err := c.Unpack(slices.Concat([]any{"file", file}, between, []any{"pid??", &pid})...); err != nil {
		return err
	}
	*file, err = c.fileIn(pid, *file)
	return err
}

// fileIn returns the path of the file that a name means to a process, or the name itself
// if the process has no such file or pid is 0.
func (c *Call) fileIn(pid int32, name string) (string, error) {
	if _, _, isAnothers := procfs.SplitPath(name); pid == 0 || isAnothers || name == "" {
		return name, nil
	}
	files, asked := c.Library.Files(), name
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		plain, err := files.Find(name)
		if err != nil {
			return "", err
		}
		asked = plain.Path
	}
	match, err := files.FindIn(pid, asked)
	if match.Path == "" {
		return name, err
	}
	return match.Path, err
}

// nameProcesses puts a pid in place of each name of a process on a command line.
func (c *Call) nameProcesses(params []parameter, values flags.Values) error {
	for _, p := range params {
		if p.subcommand != nil {
			if err := c.nameProcesses(p.subcommand.params, values); err != nil {
				return err
			}
		}
		if p.Type != flags.Process {
			continue
		}
		for i, word := range values[p.Name] {
			pid, err := c.pidOf(word)
			if err != nil {
				return fmt.Errorf("%s: %w", p.Label(), err)
			}
			values[p.Name][i] = strconv.FormatInt(pid, 10)
		}
	}
	return nil
}

// pidOf returns the pid that a word on a command line stands for: a number, or the name of
// one process. A server's workers have its name, and are traced with it, so they do not count.
func (c *Call) pidOf(word string) (int64, error) {
	if pid, err := flags.ParseInt(word); err == nil {
		return pid, nil
	}
	named, err := c.Session.Target.Named(c.Context(), word)
	if err != nil {
		return 0, err
	}
	var eldest []string
	var pid int32
	for _, p := range named {
		if !slices.ContainsFunc(named, func(other procfs.Status) bool { return other.PID == p.Parent }) {
			pid, eldest = p.PID, append(eldest, strconv.Itoa(int(p.PID)))
		}
	}
	switch len(eldest) {
	case 0:
		return 0, fmt.Errorf("no running process is called %q; start it, or give a pid", word)
	case 1:
		return int64(pid), nil
	}
	return 0, fmt.Errorf("%d processes are called %q; give the pid of one: %s", len(eldest), word, render.Some(eldest, 8))
}
