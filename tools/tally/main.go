// Tally reads `go test -json`, shows each package's result and the output of
// failed tests, and counts. Unlike go test, it fails if a test was skipped or
// none ran: a test that quietly cannot run protects nothing. With
// $TALLY_SHOW set, it shows the output of passed tests too.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

type event struct {
	Action, Package, Test, Output string
}

type testID struct{ pkg, name string }

type tally struct {
	out                     io.Writer
	pending                 map[testID][]string
	timedOut                map[string]bool // by package
	passed, failed, skipped int
	// broken is set when a package failed, which it can do outside any test.
	broken bool
}

func main() {
	if err := summarise(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "tally:", err)
		os.Exit(1)
	}
}

func summarise(in io.Reader, out io.Writer) error {
	t := tally{out: out, pending: map[testID][]string{}, timedOut: map[string]bool{}}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			e = event{Action: "build-output", Output: lines.Text() + "\n"}
		}
		t.add(e)
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", t.passed, t.failed, t.skipped)
	switch {
	case t.failed > 0 || t.broken:
		return errors.New("tests failed")
	case t.skipped > 0:
		return errors.New("a skipped test counts as a failure")
	case t.passed == 0:
		return errors.New("no test ran")
	}
	return lines.Err()
}

func (t *tally) add(e event) {
	id := testID{e.Package, e.Test}
	switch {
	case e.Action == "build-output":
		fmt.Fprint(t.out, e.Output)
	case e.Action == "output":
		// A time-out's report is filed under the test that spoke last, even one that passed.
		if strings.HasPrefix(e.Output, "panic: test timed out") {
			t.timedOut[e.Package] = true
		}
		if t.timedOut[e.Package] {
			id.name = ""
		}
		t.pending[id] = append(t.pending[id], e.Output)
	case e.Test == "":
		t.endPackage(e)
	case e.Action == "pass":
		t.passed++
		if os.Getenv("TALLY_SHOW") != "" {
			t.show(id)
		}
		delete(t.pending, id)
	case e.Action == "fail":
		t.failed++
		t.show(id)
	case e.Action == "skip":
		t.skipped++
		t.show(id)
	}
}

func (t *tally) endPackage(e event) {
	id := testID{pkg: e.Package}
	switch lines := t.pending[id]; {
	case e.Action == "pass" && len(lines) > 0:
		fmt.Fprint(t.out, lines[len(lines)-1])
	case e.Action == "fail":
		t.broken = true
		// After a panic or a time-out, the evidence is in tests that never ended.
		for unfinished := range t.pending {
			if unfinished.pkg == e.Package && unfinished != id {
				t.show(unfinished)
			}
		}
		t.show(id)
	}
}

func (t *tally) show(id testID) {
	fmt.Fprint(t.out, strings.Join(t.pending[id], ""))
	delete(t.pending, id)
}
