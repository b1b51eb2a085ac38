package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"probesh/internal/testrig"
)

// TestCases traces small programs that other tracers get wrong. Each folder has
// a build.sh, and a case.json that says what is hard about it and what is right.
func TestCases(t *testing.T) {
	t.Parallel()
	descriptions, err := filepath.Glob("testdata/cases/*/case.json")
	if err != nil || len(descriptions) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, path := range descriptions {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			checkCase(t, path)
		})
	}
}

func checkCase(t *testing.T, path string) {
	description, err := os.ReadFile(path)
	testrig.Must(t, err)
	var want, got map[string]any
	testrig.Must(t, json.Unmarshal(description, &want))

	dir := testrig.Dir(t)
	testrig.Tool(t, filepath.Dir(path), "sh", "build.sh", dir)
	untraced := exec.Command(filepath.Join(dir, "prog"))
	untraced.Dir = dir
	plain := testrig.Finish(t, untraced)
	want["exit"] = float64(plain.Status)

	result := testrig.Run(t, "testdata/cases/trace.star", string(description), dir)
	if reason, ok := want["may_refuse"].(string); ok && result.Status == 1 && strings.Contains(result.Stderr, reason) {
		return
	}
	if err := json.Unmarshal([]byte(result.Stdout), &got); err != nil || result.Status != 0 {
		t.Fatalf("exit status %d: %s%s", result.Status, result.Stdout, result.Stderr)
	}
	for _, key := range []string{"exit", "calls", "args", "retval", "stack", "several", "listed", "ambiguous"} {
		if wanted, ok := want[key]; ok && !reflect.DeepEqual(got[key], wanted) {
			t.Errorf("%s is %v, want %v (%s)", key, got[key], wanted, want["about"])
		}
	}
	if traced, err := os.ReadFile(filepath.Join(dir, "traced.txt")); err != nil || string(traced) != plain.Stdout {
		t.Errorf("traced, the program printed %q (%v), and untraced %q", traced, err, plain.Stdout)
	}
}
