package repl

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"probesh/builtins"
	"probesh/internal/ui/console"
	"probesh/internal/ui/lineedit"
	"probesh/interp"
)

// gather feeds text to a gatherer, and joins the statements that it gives with |.
func gather(text string, pasted bool) string {
	var g gatherer
	var statements []string
	for line := range strings.SplitSeq(text, "\n") {
		statements = append(statements, g.add(lineedit.Line{Text: line, More: pasted})...)
	}
	return strings.Join(statements, "|")
}

func TestGathering(t *testing.T) {
	for _, c := range []struct {
		text   string
		pasted bool
		want   string
	}{
		{"a\n\n# note\nb # (", false, "a\n|b # (\n"},
		{"f(1,\n\n2)", false, "f(1,\n\n2)\n"},
		{"s = '''a:\n\nb'''", false, "s = '''a:\n\nb'''\n"},
		{"x = 1 + \\\n2", false, "x = 1 + \\\n2\n"},
		{"f('unclosed\nb", false, "f('unclosed\n|b\n"},
		{"for x in y: f(x)", false, "for x in y: f(x)\n"},
		{"if a: b", false, ""},
		{"if a:\nb", false, "if a:\nb\n"},
		{"if a: b\nelse: c\n", false, "if a: b\nelse: c\n"},
		{"def f(): # why\n  a\n", false, "def f(): # why\n  a\n"},
		{"def f(\n):\n  a(\n1)\n# note\n  b\nelsewhere()", false, "def f(\n):\n  a(\n1)\n# note\n  b\n|elsewhere()\n"},
		{"if a:\n\tb\n\n\tc\n\nelse:\n\td\n\ne", true, "if a:\n\tb\n\n\tc\n\nelse:\n\td\n|e\n"},
		{"    if a:\n      b\n    c\n    d", true, "if a:\n  b\n|c\n|d\n"},
	} {
		if got := gather(c.text, c.pasted); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func sampleCompleter(t testing.TB) completer {
	names := interp.New(&builtins.Host{Console: console.New(io.Discard, io.Discard)}).NewNamespace()
	_, err := names.Run(t.Context(), interp.Typed(1, `
lib = "libc"
rows = [struct(width = 1, weight = 2)]
def pick(file, name, debug = None, depth = 1): fail("Tab called it")
`))
	if err != nil {
		t.Fatal(err)
	}
	return completer{names, func(a builtins.StringArgument) []string {
		return []string{fmt.Sprint(a.Prefix, " ", a.Function, " ", a.Parameter, " ", a.Others), a.Prefix + `\`}
	}}
}

func TestCompletion(t *testing.T) {
	c := sampleCompleter(t)
	for code, want := range map[string][]string{
		"x = ro":                            {"round", "rows"},
		"whi":                               {"while"},
		"json.en":                           {"encode", "encode_indent"},
		"len(rows[-1].w":                    {"weight", "width"},
		"lib.starts":                        {"startswith"},
		"pick(1, 2).":                       nil,
		"rows[pick(1, 2)].":                 nil,
		"absent.":                           nil,
		"1 # ro":                            nil,
		"pick(1, 2, ":                       {"debug=", "depth="},
		"pick(f(1, 2),\n  depth = 3, de":    {"debug=", "def"},
		"pick(1, name = de":                 {"def"},
		`pick("li`:                          {"li pick file map[]"},
		`f(pick(lib, 'a::b(int, `:           {"a::b(int,  pick name map[file:libc]"},
		`pick(debug = "d" + lib, name = ["`: {" pick name map[debug:dlibc]"},
		`x = "a`:                            {"a   map[]"},
	} {
		if got := c.complete(code).Candidates; !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", code, got, want)
		}
	}
}

func FuzzUnfinishedCode(f *testing.F) {
	for _, seed := range []string{`pick(lib, name = "a\`, "rows[0].w", "if x:\n\t'''", "]).[", "f(a,[\"\n"} {
		f.Add(seed)
	}
	c := sampleCompleter(f)
	f.Fuzz(func(t *testing.T, code string) {
		gather(code, true)
		if completion := c.complete(code); !strings.HasSuffix(code, completion.Word) {
			t.Errorf("%q does not end in %q", code, completion.Word)
		}
	})
}

func TestTranscript(t *testing.T) {
	var record transcript
	record.add("#!/bin/probesh\nx = 1\n", false)
	record.add("help(x)\n", false)
	record.add("x + 1; # sum\n", true)
	record.add("x, 2\n", true)
	want := "#!/usr/bin/env probesh\nx = 1\nshow(x + 1) # sum\n_ = x, 2\nshow(_)\n"
	if got := record.script(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
