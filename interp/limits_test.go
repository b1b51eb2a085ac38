package interp

import (
	"strings"
	"testing"

	"probesh/internal/ui/interrupt"
	"probesh/scripts"
)

func TestWhatWouldCrashTheRuntimeIsAnError(t *testing.T) {
	const tooMany, tooDeep = "do not fit in this machine's memory", "nests more than 10000 levels deep"
	for code, want := range map[string]string{
		"stats(range(1 << 40))":                           tooMany,
		"hist(values = range(1 << 40))":                   tooMany,
		"table(range(1 << 40))":                           tooMany,
		"list(range(1 << 40))":                            tooMany,
		"sorted(range(1 << 40))":                          tooMany,
		"tuple(range(1 << 40))":                           tooMany,
		"enumerate(range(1 << 40))":                       tooMany,
		"reversed(range(1 << 40))":                        tooMany,
		"bytes(range(1 << 40))":                           tooMany,
		"zip(range(1 << 40), range(1 << 41))":             tooMany,
		"json.encode([range(1 << 40)])":                   tooMany,
		"[0] * (1 << 40)":                                 tooMany,
		"(1 << 40) * [0]":                                 tooMany,
		`json.decode("[" * 20000000)`:                     tooDeep,
		`json.decode('{"a":' * 20000)`:                    tooDeep,
		"x = ()\nfor _ in range(20000): x = (x,)\nstr(x)": tooDeep,
		"x = []\nfor _ in range(9000): x = [{1: struct(a = x)}]\nprint(x)": tooDeep,
		"x = []; x.append(x); json.encode(x)":                              tooDeep,
		"def f(): return catch(f)\nfail(f() and 'ends')":                   "ends",
		"x = 1" + strings.Repeat("+1", 100_000):                            "the expression is too long",
		"x = len" + strings.Repeat("()", 100_000):                          "the expression is too long",
	} {
		err := newInterpreter().Run(t.Context(), scripts.Source{Name: "test", Text: code})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %.200v, want %q", code, err, want)
		}
	}
}

func TestWhatFitsIsNotRefused(t *testing.T) {
	const code = `
def check(got, want):
    if got != want:
        fail(got, "is not", want)

check(zip(range(1 << 40), ["a"]), [(0, "a")])
loop = [1]
loop.append(loop)
check(str(loop), "[1, [...]]")
check(len(range(1 << 40)), 1 << 40)
check([1] * 2 + 2 * [3], [1, 1, 3, 3])
check(json.decode('["' + "[" * 20000 + '\\"["]'), ["[" * 20000 + '"['])
check(json.decode("[" * 20000, default = 7), 7)
check(json.encode({"b": [1.0, float("-inf")], "a": struct(x = "<")}), '{"a":{"x":"<"},"b":[1.0,"-Inf"]}')
check(json.encode_indent([1], indent = " "), "[\n 1\n]")
`
	source := scripts.Source{Name: "test", Text: code}
	if err := newInterpreter().Run(t.Context(), source); err != nil {
		t.Error(err)
	}
	if _, err := newInterpreter().NewNamespace().Run(t.Context(), source); err != nil {
		t.Errorf("at the prompt: %v", err)
	}
}

func TestAScriptThatGrowsWithoutEndIsStopped(t *testing.T) {
	in := newInterpreter()
	in.memoryLimit = 64 << 20
	in.host.Interrupts = interrupt.Listen()
	err := in.Run(t.Context(), scripts.Source{Name: "test", Text: "x = []\nwhile len(x) < 1e6: x.append('a' * 1000)"})
	if err == nil || !strings.Contains(err.Error(), "the script holds more than 64.0 MiB") {
		t.Errorf("got %v", err)
	}
}
