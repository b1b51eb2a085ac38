package flags

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func sampleSpec() Spec {
	return Spec{Command: "tool", Params: append([]Param{
		{Kind: Positional, Type: Path, Name: "file", Required: true},
		{Kind: Positional, Type: String, Name: "expr"},
		{Kind: Flag, Type: Int, Name: "pid", Short: "p"},
		{Kind: Flag, Type: Seconds, Name: "seconds"},
		{Kind: Flag, Type: String, Name: "mode", Choices: []string{"fast", "slow"}},
		{Kind: Trailing, Type: String, Name: "command", Repeated: true},
	}, Common()...)}
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"f -8(arg0)":         "map[expr:[-8(arg0)] file:[f]]",
		"- -p -1":            "map[file:[-] pid:[-1]]",
		"--pid=010 f --json": "map[file:[f] json:[] pid:[010]]",
		"f -- ls -- --help":  "map[command:[ls -- --help] file:[f]]",
		"--bad -h":           "map[help:[]]",
		"":                   "FILE is missing",
		"f e ls":             `unexpected argument "ls"; a command goes after --`,
		"f --":               "COMMAND is missing after --",
		"f -l":               "there is no flag -l; a command and its own flags go after --",
		"f -pid 1":           "there is no flag -pid; did you mean --pid?",
		"f --pid":            "--pid needs a value: --pid PID",
		"f --pid -- ls":      "--pid needs a value: --pid PID",
		"f --pid 1 --pid 2":  "--pid is given twice",
		"f --pid 1.5":        `--pid needs a whole number, not "1.5"`,
		"f --json=yes":       "--json takes no value",
		"f --seconds -1":     `--seconds needs a number of seconds, such as 5 or 0.5, not "-1"`,
		"f --seconds nan":    `--seconds needs a number of seconds, such as 5 or 0.5, not "nan"`,
		"f --mode fsat":      `--mode must be one of fast, slow, not "fsat"; did you mean fast?`,
	} {
		values, err := sampleSpec().Parse(strings.Fields(line))
		got := fmt.Sprint(values)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}

func TestDashesEndTheFlagsWhereNoCommandFollows(t *testing.T) {
	spec := Spec{Params: []Param{{Kind: Positional, Type: String, Name: "word"}}}
	if values, err := spec.Parse([]string{"--", "--odd"}); err != nil || values["word"][0] != "--odd" {
		t.Errorf("got %v, %v", values, err)
	}
}

func TestPositionalsMustBeToldApart(t *testing.T) {
	for _, first := range []Param{
		{Kind: Positional, Name: "a"},
		{Kind: Positional, Name: "a", Required: true, Repeated: true},
	} {
		spec := Spec{Params: []Param{first, {Kind: Positional, Name: "b", Required: true}}}
		if err := spec.Check(); err == nil || !strings.Contains(err.Error(), "B cannot follow A") {
			t.Errorf("after %+v: got %v", first, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("f -p 3 --mode=fast -- ls")
	f.Add("--= - -- --")
	f.Fuzz(func(t *testing.T, line string) {
		values, err := sampleSpec().Parse(strings.Split(line, " "))
		if err != nil && !errors.As(err, new(*UsageError)) || err == nil && !values.Has("file") && !values.Has(HelpFlag) {
			t.Errorf("%q: got %v, %v", line, values, err)
		}
	})
}
