package page_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"probesh/internal/testrig"
	"probesh/internal/trace/tracefile"
)

const shop = `
#include <stdlib.h>
#include <unistd.h>
#define KEPT __attribute__((noinline))
KEPT int depth(int n) { return n ? depth(n - 1) + 1 : 0; }
KEPT void *keep(void) { return malloc(4096); }
KEPT int handle(const char *path, int wait) { usleep(wait); return depth(3); }
int main(int argc, char **argv) {
	int wait = argc > 1 ? atoi(argv[1]) : 100;
	for (int i = 0; i < 20; i++) handle("<b>/index", wait);
	return handle("/slow", argc > 1 ? wait : 300000) != 3 || !keep();
}`

// exportOf runs a tool, and returns its output and its page.
func exportOf(t *testing.T, tool string, args ...string) (string, tab) {
	t.Helper()
	path := filepath.Join(testrig.Dir(t), "page.html")
	result := testrig.Run(t, append([]string{tool, "--export", path}, args...)...)
	if result.Status != 0 {
		t.Fatalf("%s failed: %s", tool, result.Stderr)
	}
	return result.Stdout, open(t, path)
}

func plain(line string) string { return strings.Join(strings.Fields(line), " ") }

// In this recording, one function's durations lie close together, and the other's far apart.
func TestTheFiguresAreThoseOfTheTerminal(t *testing.T) {
	var file bytes.Buffer
	testrig.Must(t, tracefile.Write(&file, busy(13_000, 1)))
	saved := fileOf(t, "run.trace", file.Bytes())
	printed, b := exportOf(t, "report", saved)
	_, table, _ := strings.Cut(printed, "total\n")
	lines := strings.Split(table, "\n")
	rows := strings.ReplaceAll(b.text("#functions tbody tr"), ",", "") // the terminal does not group digits
	equal(t, "the table", strings.Split(rows, "\n"), plain(lines[0]), plain(lines[1]))
	b.expect("#functions", "get 10,400", "put 2,600")

	script := fmt.Sprintf("trace = load_trace(%q)\nhist(trace.durations('get'))\nhist(trace.durations('put'))", saved)
	printed = testrig.Run(t, fileOf(t, "hist.star", []byte(script))).Stdout
	var buckets []string
	for line := range strings.Lines(printed) {
		if row, _, hasCalls := strings.Cut(line, "%"); hasCalls && strings.Contains(row, " – ") {
			buckets = append(buckets, plain(row)+"%")
		}
	}
	equal(t, "the histograms", b.texts(".histogram tr:not(.faint)"), buckets...)
}

func TestOldAndImportedRecordings(t *testing.T) {
	_, b := exportOf(t, "report", "../../../e2e/testdata/compat/release/shop.trace")
	b.expect("#recording", "No events from refund. never_called", "No events from cbrt. not_mapped")

	_, b = exportOf(t, "report", "../tracetext/testdata/perf.txt")
	b.expect("#recording", "Source text from ftrace or perf")
	b.expect("#functions", "work 9 298 µs")
}

func TestEachToolExports(t *testing.T) {
	program := testrig.C(t, shop, "-g")
	_, b := exportOf(t, "count", program, "depth", "--by", "n", "--interval", "0.05", "--", program)
	b.expect("#answers", "depth n calls", "3 21", "0 21")
	b.expect("#functions", "depth 84")
	b.expect("#summary", program)
	b.expect("#recording", "Host", "Kernel", "Began")

	_, b = exportOf(t, "latency", program, "handle", "--by", "path", "--top", "1",
		"--", "sh", "-c", program+" 1; exit 3")
	b.expect("#answers", "handle path calls p50 p90 p99 max total", "and 1 more")
	b.expect("#doubts", "sh exited with status 3")

	_, b = exportOf(t, "trace", program, "handle", "path", "--retval", "--", program, "1")
	b.expect("#slowest", `handle path="<b>/index" → 3`)

	_, b = exportOf(t, "slow", program, "handle", "--", program)
	equal(t, "the title", b.texts("h1"), "handle in "+filepath.Base(program))
	b.expect(".headline", "of 21 calls took 1.00 ms or more")
	b.expect("#slowest tbody", "nanosleep")
	b.click("#slowest a")
	b.expect(selected, "on CPU", "blocked")

	_, b = exportOf(t, "callers", program, "handle", "--", program, "1")
	b.click("#flame .boxes button:last-child")
	b.expect("#flame .pointed", "21 calls, 100.0% · the sum of the recorded stacks that end in handle")

	_, b = exportOf(t, "leaks", "--", program, "1")
	b.expect("#answers", "4,096 bytes in 1 block not freed", "keep (")
	b.click("#flame input")
	b.press("keep")
	b.expect("#flame .found", "4,096 bytes")

	_, b = exportOf(t, "tree", program, "handle", "--depth", "1", "--over", "1ns", "--", program, "1")
	b.expect(".headline", "21 of 21 calls took 1 ns or more")
	b.expect("#answers tbody th", "handle", "usleep", "depth")
	if slowest := b.text("#slowest"); strings.Contains(slowest, "callee=") {
		t.Errorf("a direct call names its callee twice:\n%s", slowest)
	}

	_, b = exportOf(t, "compare", program, "handle", "--a", program+" 1", "--b", program+" 2", "--rounds", "1")
	b.expect("#answers", "too_few_runs")
	b.expect(".side", program+" 2")
}

func TestThePagesOfWhyAndProfile(t *testing.T) {
	program, saved := testrig.C(t, shop, "-g"), filepath.Join(testrig.Dir(t), "why.trace")
	_, b := exportOf(t, "why", program, "handle", "path", "--over", "300ms", "--save", saved, "--", program)
	b.expect(".headline", "of 21 calls of handle took 300 ms or more")
	b.expect("#slow-calls", `handle(path="/slow")`)
	b.expect(".excerpt .cause", "usleep(wait)")

	_, b = exportOf(t, "why", saved, "--over", "300ms", "--no-source")
	b.expect("#flame", "a slow call", "[blocked: sleep]")
	equal(t, "the source", b.texts("#sources"))

	_, b = exportOf(t, "profile", "--", program)
	equal(t, "the views", b.texts("#flame .views button"), "By thread", "Threads together", "Bottom-up")
	b.click("#flame [role=group]:not(.views) button:nth-child(2)")
	b.expect("#flame .boxes", "handle", "[blocked: sleep]")
}

func TestABadNameIsRefusedBeforeTheRun(t *testing.T) {
	path := filepath.Join(testrig.Dir(t), "page.xlsx")
	result := testrig.Run(t, "count", "libc", "malloc", "--export", path, "--", "echo", "ran")
	if result.Status != 64 || result.Stdout != "" || !strings.Contains(result.Stderr, "html (.html)") {
		t.Errorf("got %+v", result)
	}
}
