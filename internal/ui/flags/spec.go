// Package flags parses command lines and writes their help. It serves probesh
// itself and, through parse_args(), every script.
package flags

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"probesh/internal/base/atomicfile"
	"probesh/internal/base/suggest"
)

// Spec describes a command line. `--help --json` prints it as JSON, which is
// what the man page and the shell completions are made from.
type Spec struct {
	Command     string       `json:"command"`         // "probesh count"
	Purpose     string       `json:"purpose"`         // one line
	Description string       `json:"description"`     // paragraphs
	Usage       []string     `json:"usage,omitempty"` // what follows Command; see Synopsis
	Params      []Param      `json:"params"`
	Examples    []string     `json:"examples,omitempty"`
	Subcommands []Subcommand `json:"subcommands,omitempty"`
	// Scripts lists the commands that this one can run.
	Scripts []Script `json:"scripts,omitempty"`
}

// Script names a command and its purpose.
type Script struct {
	Name    string `json:"name"`
	Purpose string `json:"purpose"`
}

// Kind is how a parameter is written.
type Kind string

// The kinds of parameter.
const (
	Flag       Kind = "flag"       // --name, --name VALUE or --name=VALUE, anywhere
	Positional Kind = "positional" // by its place among the other words
	Trailing   Kind = "trailing"   // all the words after --
	Rest       Kind = "rest"       // the first word that is no flag, and all after it
)

// Type is what a parameter's value must look like.
type Type string

// The types of value. A Bool is a flag that takes none.
const (
	Bool   Type = "bool"
	String Type = "string"
	Path   Type = "path"
	// Output is a path to write, checked before the work that it is to hold.
	Output  Type = "output"
	Int     Type = "int"
	Float   Type = "float"
	Seconds Type = "seconds"
	// Duration is a time with its unit, such as 1.5ms.
	Duration Type = "duration"
	// Process is a pid, or the name of a process.
	Process Type = "process"
)

// Param describes one parameter.
type Param struct {
	Kind     Kind     `json:"kind"`
	Name     string   `json:"name"`            // without dashes
	Short    string   `json:"short,omitempty"` // one letter
	Metavar  string   `json:"metavar,omitempty"`
	Help     string   `json:"help"`
	Type     Type     `json:"type"`
	Default  string   `json:"default,omitempty"` // as the help shows it
	Choices  []string `json:"choices,omitempty"`
	Required bool     `json:"required,omitempty"`
	Repeated bool     `json:"repeated,omitempty"`
	// Final makes a flag's value the last word that is parsed, as with -c.
	Final bool `json:"-"`
}

// HelpFlag, JSONFlag and VerboseFlag are the flags that every command takes.
const (
	HelpFlag    = "help"
	JSONFlag    = "json"
	VerboseFlag = "verbose"
)

// Common returns the flags that every command takes.
func Common() []Param {
	return []Param{
		{Kind: Flag, Type: Bool, Name: JSONFlag, Help: "print the result as JSON"},
		{Kind: Flag, Type: Bool, Name: VerboseFlag, Help: "show the definitions given to the kernel"},
		{Kind: Flag, Type: Bool, Name: HelpFlag, Short: "h", Help: "show this help"},
	}
}

// Check reports a mistake in the declaration of a parameter.
func (p Param) Check() error {
	types := []string{
		string(Bool), string(String), string(Path), string(Output), string(Int), string(Float), string(Seconds),
		string(Duration), string(Process),
	}
	switch {
	case p.Name == "" || p.Name[0] == '-' || strings.ContainsAny(p.Name, "= \t\n"):
		return fmt.Errorf("%q is not a name; use a word without leading dashes, such as \"seconds\"", p.Name)
	case !slices.Contains(types, string(p.Type)):
		return fmt.Errorf("there is no type %q; use one of %s", p.Type, strings.Join(types, ", "))
	case p.Short != "" && (len(p.Short) != 1 || !isLetter(p.Short[0])):
		return fmt.Errorf("short = %q is not one letter", p.Short)
	case p.Type == Bool && (p.Kind != Flag || p.Repeated || p.Required || len(p.Choices) > 0):
		return fmt.Errorf("%s takes no value; give it a type, such as type = \"string\"", p.Label())
	}
	return nil
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// Check reports parameters that clash, or that could not be told apart.
func (s Spec) Check() error {
	seen := map[string]bool{}
	var previous Param
	for _, p := range s.Params {
		for _, name := range []string{p.Name, "-" + p.Short} {
			if seen[name] && name != "-" {
				return fmt.Errorf("%q is declared twice; every script has --help, -h, --json and --verbose already", name)
			}
			seen[name] = true
		}
		if p.Kind != Positional {
			continue
		}
		if previous.Repeated || (previous.Name != "" && !previous.Required && p.Required) {
			return fmt.Errorf("%s cannot follow %s; put optional positionals last, and a repeated one at the very end",
				p.Label(), previous.Label())
		}
		previous = p
	}
	return s.checkSubcommands()
}

func (s Spec) ofKind(kind Kind) []Param {
	return slices.DeleteFunc(slices.Clone(s.Params), func(p Param) bool { return p.Kind != kind })
}

// Label is the parameter as messages name it: "--seconds" or "FILE".
func (p Param) Label() string {
	if p.Kind == Flag {
		return "--" + p.Name
	}
	return p.placeholder()
}

func (p Param) placeholder() string {
	if p.Metavar != "" {
		return p.Metavar
	}
	return strings.ToUpper(p.Name)
}

// ParseInt reads the value of an Int parameter: decimal, or hexadecimal after 0x.
func ParseInt(word string) (int64, error) {
	base := 10 // A leading zero does not make a pid octal.
	if strings.Contains(strings.ToLower(word), "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(word, base, 64)
	if err != nil {
		return 0, errors.New("a whole number")
	}
	return n, nil
}

// ParseDuration reads the value of a Duration parameter, which may be spelled as
// probesh prints one: "250 µs".
func ParseDuration(word string) (time.Duration, error) {
	return time.ParseDuration(strings.ReplaceAll(word, " ", ""))
}

// ParseFloat reads the value of a Float or Seconds parameter.
func ParseFloat(word string) (float64, error) {
	f, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, errors.New("a number")
	}
	return f, nil
}

// accept reports why word is no value for the parameter.
func (p Param) accept(word string) error {
	if len(p.Choices) > 0 && !slices.Contains(p.Choices, word) {
		return fmt.Errorf("%s must be one of %s, not %q%s",
			p.Label(), strings.Join(p.Choices, ", "), word, suggest.Hint(word, p.Choices))
	}
	var wanted error
	switch p.Type {
	case Int:
		_, wanted = ParseInt(word)
	case Float:
		_, wanted = ParseFloat(word)
	case Duration:
		if duration, err := ParseDuration(word); err != nil || duration < 0 {
			wanted = errors.New("a time with its unit, such as 250us, 1.5ms or 2s")
		}
	case Seconds:
		if seconds, err := ParseFloat(word); err != nil || seconds < 0 {
			wanted = errors.New("a number of seconds, such as 5 or 0.5")
		}
	case Output:
		if err := atomicfile.Check(word); err != nil {
			return fmt.Errorf("%s: %w", p.Label(), err)
		}
	case Bool, String, Path:
	}
	if wanted != nil {
		return fmt.Errorf("%s needs %w, not %q", p.Label(), wanted, word)
	}
	return nil
}
