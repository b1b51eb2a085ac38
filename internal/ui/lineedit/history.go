package lineedit

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"probesh/internal/base/userdirs"
)

// historyLimit is how many lines are remembered. The file may hold twice as
// many, so that it is seldom rewritten.
const historyLimit = 2000

// History is the lines typed before, in a file that only its owner can read.
// Each change is made under a lock, so several shells can share the file.
type History struct {
	path   string
	onFail func(error)
	failed bool
}

// NewHistory returns the named program's history, under $XDG_STATE_HOME. A
// prompt is still useful without one, so the first failure goes to onFail, and
// the file is then left alone.
func NewHistory(program string, onFail func(error)) *History {
	h := &History{onFail: onFail}
	state, err := userdirs.StateHome()
	h.check(err)
	h.path = filepath.Join(state, program, "history")
	return h
}

// Lines returns the latest lines, oldest first, and trims a file that has grown long.
func (h *History) Lines() []string {
	var lines []string
	h.locked(func(f *os.File) error {
		data, err := io.ReadAll(f)
		all := strings.FieldsFunc(withoutControls(string(data)), func(r rune) bool { return r == '\n' })
		lines = all[max(len(all)-historyLimit, 0):]
		if err != nil || len(all) <= 2*historyLimit {
			return err
		}
		if err := f.Truncate(0); err != nil {
			return err
		}
		_, err = f.WriteString(strings.Join(lines, "\n") + "\n")
		return err
	})
	return lines
}

// Add appends a line at once, so that it outlives a shell that is killed.
func (h *History) Add(line string) {
	h.locked(func(f *os.File) error {
		_, err := f.WriteString(line + "\n")
		return err
	})
}

func (h *History) locked(use func(*os.File) error) {
	if h.failed || !h.check(os.MkdirAll(filepath.Dir(h.path), 0o700)) {
		return
	}
	f, err := os.OpenFile(h.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if !h.check(err) {
		return
	}
	defer f.Close()
	if h.check(unix.Flock(int(f.Fd()), unix.LOCK_EX)) {
		h.check(use(f))
	}
}

func (h *History) check(err error) bool {
	if err != nil {
		h.failed = true
		h.onFail(err)
	}
	return err == nil
}
