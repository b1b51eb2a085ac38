package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"probesh/internal/testrig"
)

// TestManual follows each page as a reader would, in an empty folder. The word
// after a fence's language says what to do with the block:
//
//	```c shop.c        save it under that name
//	```python not-run  nothing: it needs a desktop, or the reader's own files
//	```python          run it as a script
//	```console         run each "$ " line; the lines below it must be in its
//	                   output, with "varies" only in their shape
//
// Blocks of `sh` build or install probesh, which TestInstall covers. The examples
// in builtins.md share one session, in TestExamplesOfTheReferenceRun.
func TestManual(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	testrig.Must(t, err)
	fence := regexp.MustCompile("(?ms)^```(\\w+) ?([^\n]*)\n(.*?)^```$")
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		testrig.Must(t, err)
		checkLinks(t, page, string(text))
		if filepath.Base(page) == "builtins.md" {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := reader{t, t.TempDir()}
			for _, block := range fence.FindAllStringSubmatch(string(text), -1) {
				r.follow(block[1], block[2], block[3])
			}
		})
	}
}

func checkLinks(t *testing.T, page, text string) {
	t.Helper()
	for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]*)?\)`).FindAllStringSubmatch(text, -1) {
		if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
			t.Errorf("%s links to %s: %v", page, link[1], err)
		}
	}
}

type reader struct {
	t   *testing.T
	dir string
}

func (r reader) follow(language, word, body string) {
	switch {
	case word == "not-run":
	case strings.Contains(word, "."):
		testrig.Must(r.t, os.WriteFile(filepath.Join(r.dir, word), []byte(body), 0o755))
	case language == "python":
		r.run("probesh", body)
	case language == "console":
		for _, example := range strings.Split("\n"+body, "\n$ ")[1:] {
			command, want, _ := strings.Cut(example, "\n")
			r.compare(command, r.run(command, ""), want, word == "varies")
		}
	}
}

func (r reader) run(command, input string) string {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Stdin = r.dir, strings.NewReader(input)
	cmd.Env = append(os.Environ(), "HOME="+r.dir, "PATH="+filepath.Dir(testrig.Probesh(r.t))+":"+os.Getenv("PATH"))
	result := testrig.Finish(r.t, cmd)
	if result.Status != 0 {
		r.t.Fatalf("%s\nended with status %d:\n%s", cmp.Or(input, command), result.Status, result.Stderr)
	}
	return result.Stdout + result.Stderr
}

func (r reader) compare(command, got, want string, varies bool) {
	shape := func(text string) string { return text }
	if varies {
		figures := regexp.MustCompile(`(0x[0-9a-f]+|[<\d.,]+( ?[nµm]?s\b|[%KMG])?|[ █-▏])+`)
		shape = func(text string) string { return figures.ReplaceAllString(text, "") }
	}
	for line := range strings.Lines(want) {
		if line = strings.TrimSuffix(line, "\n"); line != "…" && !strings.Contains(shape(got), shape(line)) {
			r.t.Errorf("%s\nshould print %q, but printed:\n%s", command, line, got)
		}
	}
}
