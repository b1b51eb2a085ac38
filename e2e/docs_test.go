package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"probesh/internal/testrig"
)

// TestManual follows each page as a reader would, in an empty folder. The word
// after a fence's language says what to do with the block:
//
//	```c shop.c        save it under that name
//	```python not-run  nothing: it needs a desktop, or the reader's own files
//	```python          run it as a script; an `output` block follows if it prints
//	```console         run each "$ " line; what it prints is shown below it
//	```console varies  and ```output varies: the figures differ from run to run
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
			r := reader{t, testrig.Dir(t)} // which a server's own user can enter
			t.Cleanup(r.stopWhatRemains)
			var blocks []block
			for _, match := range fence.FindAllStringSubmatch(string(text), -1) {
				blocks = append(blocks, block{match[1], match[2], match[3]})
			}
			blocks = append(blocks, block{})
			for i := range len(blocks) - 1 {
				r.follow(blocks[i], blocks[i+1])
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

// stopWhatRemains ends the processes that work in the page's folder. A page stops
// its own servers, but does not get that far after an example has failed.
func (r reader) stopWhatRemains() {
	links, err := filepath.Glob("/proc/[0-9]*/cwd")
	testrig.Must(r.t, err)
	for _, link := range links {
		folder, _ := os.Readlink(link) // the process may have ended
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(link)))
		if err == nil && strings.HasPrefix(folder+"/", r.dir+"/") {
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
	}
}

// block is a fenced block of a page.
type block struct{ language, word, body string }

func (r reader) follow(b, next block) {
	switch {
	case b.word == "not-run":
	case strings.Contains(b.word, "."):
		testrig.Must(r.t, os.WriteFile(filepath.Join(r.dir, b.word), []byte(b.body), 0o755))
	case b.language == "python":
		if next.language != "output" {
			next = block{}
		}
		compareOutput(r.t, b.body, r.run("probesh", b.body), next.body, next.word == "varies")
	case b.language == "console":
		for _, example := range strings.Split("\n"+b.body, "\n$ ")[1:] {
			command, shown, _ := strings.Cut(example, "\n")
			compareOutput(r.t, command, r.run(command, ""), shown, b.word == "varies")
		}
	}
}

func (r reader) run(command, input string) testrig.Result {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Stdin = r.dir, strings.NewReader(input)
	cmd.Env = append(os.Environ(), "HOME="+r.dir, "PATH="+filepath.Dir(testrig.Probesh(r.t))+":"+os.Getenv("PATH"))
	result := testrig.Finish(r.t, cmd)
	if result.Status != 0 {
		r.t.Fatalf("%s\nended with status %d:\n%s", cmp.Or(input, command), result.Status, result.Stderr)
	}
	return result
}

var (
	// A figure is a number with its unit, or a path, whose folders differ between machines.
	figure = regexp.MustCompile(`0x[0-9a-f]+|[<+-]?\d[\d.,]*( ?[nµm]?s\b|[%KMG])?|(\.?/[\w.+-]+){2,}`)
	// Padding depends on the figures, and so do a histogram's bars.
	padding = regexp.MustCompile(`[ █-▏├└│]+`)
)

// shape is what is left of a line when its figures do not matter.
func shape(line string) string {
	return strings.TrimSpace(padding.ReplaceAllString(figure.ReplaceAllString(line, "#"), " "))
}

// compareOutput checks that an example printed the lines that the manual shows,
// in their order within each stream. A line of "…" stands for any others.
func compareOutput(t *testing.T, example string, got testrig.Result, shown string, varies bool) {
	t.Helper()
	if shown == "" && got.Stdout != "" {
		t.Errorf("%s\nshows no output, but printed this; show it, or write …\n%s", example, got.Stdout)
	}
	streams := [][]string{strings.Split(got.Stdout, "\n"), strings.Split(got.Stderr, "\n")}
	for line := range strings.Lines(shown) {
		line = strings.TrimSuffix(line, "\n")
		matches := func(printed string) bool {
			if varies {
				return strings.Contains(shape(printed), shape(line))
			}
			return strings.Contains(printed, line)
		}
		if line != "…" && line != "" && !takeLine(streams, matches) {
			t.Errorf("%s\nshould next print %q, but printed:\n%s%s", example, line, got.Stdout, got.Stderr)
		}
	}
}

// takeLine finds a line in one of the streams, and drops it with those before it.
func takeLine(streams [][]string, matches func(string) bool) (found bool) {
	for i, lines := range streams {
		if at := slices.IndexFunc(lines, matches); at >= 0 {
			streams[i] = lines[at+1:]
			return true
		}
	}
	return false
}
