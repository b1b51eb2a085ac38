package launch

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// defaultPath is searched when $PATH is not set.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// program returns the path to execute, as seen from the program's own folder.
func (s Spec) program() (string, error) {
	if err := s.check(); err != nil {
		return "", err
	}
	if err := checkFolder(s.Cwd); err != nil {
		return "", err
	}
	name := s.Argv[0]
	if strings.Contains(name, "/") {
		return name, s.checkProgram(name)
	}
	var refusal error
	for _, dir := range s.searchPath() {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(s.inCwd(path)); err != nil || info.IsDir() {
			continue
		}
		err := s.checkProgram(path)
		if err == nil {
			return path, nil
		}
		if refusal == nil {
			refusal = err
		}
	}
	if refusal != nil {
		return "", refusal
	}
	return "", s.notFound(name)
}

// searchPath puts probesh's own PATH before the desktop's, so that a name means
// the same file when it is launched as when its functions were looked up.
func (s Spec) searchPath() []string {
	if path, ok := s.Env["PATH"]; ok {
		return filepath.SplitList(path)
	}
	path, ok := os.LookupEnv("PATH")
	if !ok {
		path = defaultPath
	}
	return append(filepath.SplitList(path), filepath.SplitList(s.Desktop["PATH"])...)
}

func (s Spec) inCwd(path string) string {
	if s.Cwd == "" || filepath.IsAbs(path) {
		return path
	}
	return s.Cwd + "/" + strings.TrimPrefix(path, "./")
}

func (s Spec) notFound(name string) error {
	next := "check the name, or give its path"
	if info, err := os.Stat(s.inCwd(name)); err == nil && !info.IsDir() {
		next = "for the file in this folder, write ./" + name
	} else if strings.ContainsAny(name, " \t") {
		next = "no shell splits a command, so give each argument separately"
	}
	return fmt.Errorf("cannot start %q: command not found in $PATH; %s", name, next)
}

func checkFolder(dir string) error {
	if dir == "" {
		return nil
	}
	if err := unix.Access(dir+"/.", unix.X_OK); err != nil {
		return fmt.Errorf("cannot run a program in %s: %w; give a folder that you can enter as cwd", dir, err)
	}
	return nil
}

func (s Spec) checkProgram(name string) error {
	path := s.inCwd(name)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("cannot start %s: %w; check the path", path, cause(err))
	case info.IsDir():
		return fmt.Errorf("cannot start %s: it is a directory; name a program", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("cannot start %s: it is not a regular file; name a program", path)
	case unix.Access(path, unix.X_OK) != nil:
		return fmt.Errorf("cannot start %s: permission denied, it is not executable; "+
			"run chmod +x on it, or move it off a noexec mount", path)
	}
	if interpreter := scriptInterpreter(path); interpreter != "" {
		if err := unix.Access(s.inCwd(interpreter), unix.X_OK); err != nil {
			return fmt.Errorf("cannot start %s: bad interpreter %q: %w; install it, or mend the #! line", path, interpreter, err)
		}
	}
	return nil
}

// scriptInterpreter returns what a #! line names. A carriage return is part of
// the name, as it is to the kernel.
func scriptInterpreter(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, ok := bytes.CutPrefix(head, []byte("#!"))
	if !ok {
		return ""
	}
	line = bytes.TrimLeft(line, " \t")
	if end := bytes.IndexAny(line, " \t\n\x00"); end >= 0 {
		line = line[:end]
	}
	return string(line)
}

// explain turns execve's errno into advice. The file was there a moment ago, so
// the errno alone would mislead.
func explain(path string, errno error) error {
	next := "check the file"
	switch {
	case errors.Is(errno, unix.ENOENT):
		if loader := dynamicLoader(path); loader != "" {
			return fmt.Errorf("cannot start %s: its interpreter, the dynamic loader %s, does not exist; "+
				"install the C library that it was built for", path, loader)
		}
	case errors.Is(errno, unix.ENOEXEC):
		next = "a script needs a #! line, and a binary must be built for this machine"
	case errors.Is(errno, unix.ETXTBSY):
		next = "wait until whatever is writing it has finished"
	case errors.Is(errno, unix.E2BIG):
		next = "give it fewer or shorter arguments and variables"
	}
	return fmt.Errorf("cannot start %s: %w; %s", path, errno, next)
}

func dynamicLoader(path string) string {
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), unix.PathMax))
			return unix.ByteSliceToString(name)
		}
	}
	return ""
}

// cause drops the operation and path that our own message already gives.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
