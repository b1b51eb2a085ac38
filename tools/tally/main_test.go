package main

import (
	"strings"
	"testing"
)

func TestOnlyARunOfPassesSucceeds(t *testing.T) {
	const (
		pass   = `{"Action":"pass","Package":"p","Test":"A"}` + "\n"
		output = `{"Action":"output","Package":"p","Test":"B","Output":"evidence\n"}` + "\n"
		hang   = `{"Action":"output","Package":"p","Test":"A","Output":"panic: test timed out\n"}` + "\n" +
			`{"Action":"output","Package":"p","Test":"A","Output":"stack\n"}` + "\n"
	)
	for _, test := range []struct{ input, output, err string }{
		{pass + `{"Action":"skip","Package":"untested"}`, "1 passed, 0 failed, 0 skipped\n", ""},
		{pass + output + `{"Action":"fail","Package":"p","Test":"B"}`,
			"evidence\n1 passed, 1 failed, 0 skipped\n", "tests failed"},
		{pass + output + `{"Action":"skip","Package":"p","Test":"B"}`,
			"evidence\n1 passed, 0 failed, 1 skipped\n", "a skipped test counts as a failure"},
		{pass + output + `{"Action":"fail","Package":"p"}`, "evidence\n1 passed, 0 failed, 0 skipped\n", "tests failed"},
		{hang + pass + `{"Action":"fail","Package":"p"}`,
			"panic: test timed out\nstack\n1 passed, 0 failed, 0 skipped\n", "tests failed"},
		{"go: no such package", "go: no such package\n0 passed, 0 failed, 0 skipped\n", "no test ran"},
	} {
		var out strings.Builder
		message := ""
		if err := summarise(strings.NewReader(test.input), &out); err != nil {
			message = err.Error()
		}
		if out.String() != test.output || message != test.err {
			t.Errorf("%s gave %q and the error %q", test.input, out.String(), message)
		}
	}
}
