package scripts

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"go.starlark.net/syntax"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize is far above any script, and stops a read of /dev/zero or a library.
const maxSize = 16 << 20

// Source is the text of a script or a module.
type Source struct {
	Name    string // its path, or for text with no file, a label such as <stdin>
	Text    string
	Bundled bool
}

// Dialect returns the options that make probesh's dialect of Starlark.
func Dialect() *syntax.FileOptions {
	return &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
}

// Read returns the script in a file.
func Read(path string) (Source, error) {
	f, err := os.Open(path)
	if err != nil {
		return Source{}, unreadable(path, err)
	}
	defer f.Close()
	return ReadFrom(path, f)
}

// ReadFrom returns the script that r holds, under the given name.
func ReadFrom(name string, r io.Reader) (Source, error) {
	// A byte-order mark is dropped, and may say that the text is UTF-16.
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if err != nil {
		return Source{}, unreadable(name, err)
	}
	text := string(data)
	switch {
	case strings.Contains(text, "\x00"):
		return Source{}, fmt.Errorf("%s is a binary file, not a script; "+
			"probesh --help lists the tools that take a program or a recording", name)
	case len(data) > maxSize:
		return Source{}, fmt.Errorf("%s is too large for a script; the limit is %d MiB", name, maxSize>>20)
	}
	return Source{Name: name, Text: text}, nil
}

func unreadable(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot read the script %s: %w; check its path", name, err)
}

// Command returns the name that runs the script.
func (s Source) Command() string { return strings.TrimSuffix(filepath.Base(s.Name), Extension) }

// Identity is the same for two sources that are the same file.
func (s Source) Identity() string {
	if s.Bundled {
		return s.Name
	}
	path, err := filepath.Abs(s.realPath())
	if err != nil {
		return s.Name
	}
	return path
}

// realPath follows links, so that a script linked into ~/bin finds its modules.
func (s Source) realPath() string {
	if path, err := filepath.EvalSymlinks(s.Name); err == nil {
		return path
	}
	return s.Name
}

// Doc returns the string that the script starts with, if it does.
func (s Source) Doc() string {
	file, err := Dialect().Parse(s.Name, s.Text, 0)
	if err != nil || len(file.Stmts) == 0 {
		return ""
	}
	if statement, ok := file.Stmts[0].(*syntax.ExprStmt); ok {
		if literal, ok := statement.X.(*syntax.Literal); ok && literal.Token == syntax.STRING {
			return Dedent(literal.Value.(string))
		}
	}
	return ""
}

// Purpose returns the first line of Doc.
func (s Source) Purpose() string {
	purpose, _, _ := strings.Cut(s.Doc(), "\n")
	return purpose
}

// Dedent trims a docstring, and removes the margin of the lines after its first.
func Dedent(doc string) string {
	lines := strings.Split(doc, "\n")
	margin := math.MaxInt
	for _, line := range lines[1:] {
		if text := strings.TrimLeft(line, " \t"); text != "" {
			margin = min(margin, len(line)-len(text))
		}
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = lines[i][min(margin, len(lines[i])):]
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
