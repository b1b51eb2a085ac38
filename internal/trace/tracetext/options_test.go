package tracetext

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"probesh/internal/trace"
)

// ample is a memory limit that no sample comes near.
const ample = 1 << 30

// The files in testdata/options are one recording, printed with each of perf's options.
func TestMoreColumnsChangeNothing(t *testing.T) {
	want := dump(mustRead(t, sample(t, "options/perf")))
	if !strings.Contains(want, `[i s_string]=["1" "a b"]`) {
		t.Fatalf("the plain text reads as\n%s", want)
	}
	for _, columns := range []string{
		"ip", "ip-sym-dso", "ip-sym-symoff-dso", "addr-ip-sym", "misc", "tod", "flags", "weight", "data_src",
		"ip-insn-insnlen",
	} {
		if got := dump(mustRead(t, sample(t, "options/perf-"+columns))); got != want {
			t.Errorf("with %s got\n%swant\n%s", columns, got, want)
		}
	}
	squeezed := regexp.MustCompile(` +`).ReplaceAllString(sample(t, "options/perf-ip-sym-dso"), " ")
	if got := dump(mustRead(t, squeezed)); got != want {
		t.Errorf("without its padding got\n%swant\n%s", got, want)
	}
}

func TestAStringIsNoColumn(t *testing.T) {
	const text = `x     55bc0f30e139 y`
	got := mustRead(t, `a 1 1.000000: g:f: (55bc0f30e139) s="`+text+`"     55bc0f30e139 operator""_x`)
	if s := got.Events(trace.All()).At(0).Args[0].String(); s != text {
		t.Errorf("got %q", s)
	}
}

func TestOptionsThatLoseTheTruthAreNamed(t *testing.T) {
	delta := sample(t, "options/perf-delta")
	_, filtered, _ := strings.Cut(delta, "\n")
	for text, want := range map[string]error{
		delta: errDeltaTime,
		"a 1 0.000000: g:f:\nb 2 0.000900: g:f:\na 1 0.000200: g:f:": errDeltaTime,
		filtered:                          errDeltaTime,
		sample(t, "options/perf-rel"):     nil,
		sample(t, "options/trace-fields"): errFieldsOption,
		"a-1 [000] 1.000000: sched_wakeup: comm=a pid=0x10 (16)": errFieldsOption,
	} {
		if _, _, err := Read(strings.NewReader(text), ample); !errors.Is(err, want) {
			t.Errorf("got %v, want %v, for\n%s", err, want, text)
		}
	}
}

func TestAStringThatLooksLikeFieldsIsReadWholeOrNotAtAll(t *testing.T) {
	var text string
	for _, fields := range []string{`s="a" name="b" n=1`, `s="plain" n=2`, `s="c" n=3 t="d" n=4`} {
		text += "a-1 [000] 1.000000: f: (0x1139) " + fields + "\n"
	}
	events := mustRead(t, text).Events(trace.All())
	for i, want := range [][]trace.Value{
		{trace.StringValue(`a" name="b`), trace.IntValue(1)}, {trace.StringValue("plain"), trace.IntValue(2)}, {{}, {}},
	} {
		if got := events.At(i).Args; !slices.Equal(got, want) {
			t.Errorf("line %d has %v", i, got)
		}
	}
}
