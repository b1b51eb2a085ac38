package interp

import (
	"strings"
	"testing"

	"probesh/builtins"
	"probesh/internal/ui/console"
	"probesh/scripts"
)

func newInterpreter() *Interpreter {
	var output strings.Builder
	return New(&builtins.Host{Console: console.New(&output, &output)})
}

func TestErrorsGiveTheNextStep(t *testing.T) {
	for code, want := range map[string]string{
		`x = f"{1}"`:                     "no f-strings",
		"try:\n  pass":                   "catch(lambda",
		"import os":                      "no import",
		"from os import path":            "no import",
		"def f():\n  raise x":            "call fail(",
		"assert 1 == 1":                  "no assert",
		"class A:\n  pass":               "no classes",
		"def f():\n  global x":           "cannot assign to an outer variable",
		"x = 1 is None":                  "write == or !=",
		"x = 2 ** 3":                     "math.pow",
		`print "x"`:                      "print is a function",
		`x = ("a" "b")`:                  "put + or a comma",
		"sum(x for x in [])":             "no generator expressions",
		"1 < 2 < 3":                      "a < b and b < c",
		`"%.2f" % 1.0`:                   `format(x, "8.2f")`,
		`"%5d" % 1`:                      `format(x, "8.2f")`,
		`"{:>5}".format(1)`:              `format(x, "8.2f")`,
		`[c for c in "abc"]`:             ".elems()",
		"[].sort()":                      "use sorted(x)",
		"json.dumps(1)":                  "use json.encode",
		`"a" + 1`:                        "str()",
		"print(1, file = 2)":             "eprint()",
		"n = 0\ndef f():\n  n += 1\nf()": "cannot assign to a global",
		"isinstance(1, int)":             "compare type(x)",
		"true":                           "undefined: true; did you mean True?",
		"tabel([])":                      "undefined: tabel; did you mean table?",
		"def f(count):\n  return cuont":  "did you mean count?",
		"x = [1,\n\n":                    "test.star:1:8: syntax error",
	} {
		source := scripts.Source{Name: "test.star", Text: code}
		in := newInterpreter()
		if err := in.Run(t.Context(), source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q in it", code, err, want)
		}
	}
}

func TestAdviceIgnoresStringsAndComments(t *testing.T) {
	err := newInterpreter().Run(t.Context(), scripts.Source{Name: "test.star", Text: `x = = "this is" # 2 ** 3`})
	if err == nil || strings.Contains(err.Error(), ";") {
		t.Errorf("got %v", err)
	}
}

// TestNamespace runs each line as a piece of its own, and checks the last one's result.
func TestNamespace(t *testing.T) {
	for name, c := range map[string]struct {
		pieces []string
		want   string
	}{
		"current global":    {[]string{"x = 1\ndef f(): return x", "x = 2", "f()"}, "2"},
		"forward reference": {[]string{"def f(): return g()", "def g(): return 3", "f()"}, "3"},
		"redefinition":      {[]string{"def g(): return 1\ndef f(): return g()", "def g(): return 2", "f()"}, "2"},
		"within a loop":     {[]string{"def f(): return i", "l = []\nfor i in [1, 2]:\n  l += [f()]", "l"}, "[1, 2]"},
		"unpacking":         {[]string{"a, (b, [c]) = 1, (2, [3])", "d = {}; d[a] = b + c", "d"}, "{1: 5}"},
		"locals and names": {[]string{"x = 1", "def f(x, y = x): return dict(x = x, y = y)", "[f(x = x) for x in [5]], x, f"},
			`([{"x": 5, "y": 1}], 1, <function f>)`},
		"shadowed builtin": {[]string{"def f(): return len", "len = 4", "f()"}, "4"},
		"before a failure": {[]string{"x = 1; fail()", "x"}, "1"},
		"undefined":        {[]string{"total = 1", "totl"}, "<input 1>:1:1: undefined: totl; did you mean total?"},
		"undefined in def": {[]string{"def f(): return zzz", "f()"},
			"<input 0>:1:17: undefined: zzz; assign it first, or see help() for the builtins"},
		"undefined in +=": {[]string{"zzz += 1"},
			"<input 0>:1:1: undefined: zzz; assign it first, or see help() for the builtins"},
	} {
		names, got := newInterpreter().NewNamespace(), ""
		for i, piece := range c.pieces {
			if value, err := names.Run(t.Context(), Typed(i, piece)); err != nil {
				got = err.Error()
			} else {
				got = value.String()
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
