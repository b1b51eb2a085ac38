package render

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// apply formats a value given as its kind, a colon and its text.
func apply(value, spec string) (string, error) {
	f, err := ParseFormat(spec)
	if err != nil {
		return "", err
	}
	switch kind, text, _ := strings.Cut(value, ":"); kind {
	case "int":
		n, _ := new(big.Int).SetString(text, 10)
		return f.Int(n)
	case "float":
		x, _ := strconv.ParseFloat(text, 64)
		return f.Float(x)
	default:
		return f.Text(text)
	}
}

const pythonFormat = `
import sys
for line in sys.stdin:
    value, spec = line.rstrip("\n").split("\t")
    kind, text = value.split(":")
    try: print(format({"int": int, "float": float, "str": str}[kind](text), spec))
    except (ValueError, OverflowError): print("refused")
`

func TestFormatAgreesWithPython(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices string) string {
		all := strings.Split(choices, "|")
		return all[random.IntN(len(all))]
	}
	var cases []string
	for range 20000 {
		value := pick("int:0|int:65|int:-1234567|int:18446744073709551616|str:|str:héllo|" +
			"float:0|float:-0|float:2.5|float:-0.0004|" +
			"float:1e-5|float:1234567.891|float:100000|float:99.96|float:1e16|float:1e15|float:inf|float:-inf|float:nan")
		spec := pick("||||<|>|^|=|*^|0=|é>") + pick("||||+|-| ") + pick("||||||#") + pick("|||0") + pick("||1|8|12|13") +
			pick("||||,|_") + pick("|||.0|.1|.3|.6|.") + pick("|||d|b|o|x|X|e|E|f|F|g|G|%|s")
		cases = append(cases, value+"\t"+spec)
	}
	python := exec.Command("python3", "-X", "utf8", "-c", pythonFormat)
	python.Stdin = strings.NewReader(strings.Join(cases, "\n") + "\n")
	output, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	answers := strings.Split(string(output), "\n")
	for i, c := range cases {
		value, spec, _ := strings.Cut(c, "\t")
		got, err := apply(value, spec)
		if err != nil {
			got = "refused"
		}
		if got != answers[i] {
			t.Errorf("format(%s, %q) = %q; Python gives %q", value, spec, got, answers[i])
		}
	}
}

func FuzzFormat(f *testing.F) {
	f.Add("*^+#012,.3f", 1.5)
	f.Add("z99999999999999999999", -0.1)
	f.Add("c", 65.0)
	f.Fuzz(func(t *testing.T, spec string, x float64) {
		format, _ := ParseFormat(spec)
		for _, value := range []string{fmt.Sprint("float:", x), fmt.Sprint("int:", int64(x)), "str:text"} {
			got, err := apply(value, spec)
			if err == nil && utf8.ValidString(spec) && utf8.RuneCountInString(got) < format.width {
				t.Errorf("format(%s, %q) = %q, which is too narrow", value, spec, got)
			}
		}
	})
}
