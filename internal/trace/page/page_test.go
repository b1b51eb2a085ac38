package page_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"probesh/internal/base/note"
	"probesh/internal/testrig"
	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/ui/render"
)

const (
	lanes    = "#timeline .lanes canvas"
	selected = "#timeline .call"
	inView   = "#timeline .range"
)

// rowAt is how many pixels down the lanes a row's middle is. Each lane's title is a row.
func rowAt(row int) float64 { return 20*float64(row) + 10 }

func equal(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func TestSectionsAndTheTable(t *testing.T) {
	b := open(t, pageOf(t, server()))
	equal(t, "sections", b.texts("h2"), "Functions", "Latency", "Timeline", "Slowest calls", "Flame graph")
	b.expect("#summary", "handle and 2 more in app")
	b.expect("#recording", "Duration 100 ms", "/srv/app build-id b1d")
	equal(t, "doubts", b.texts("#doubts"))
	b.expect("#functions tbody tr", "handle 2 25.0 ms 40.0 ms 40.0 ms 40.0 ms 50.0 ms")

	const names, header = "#functions tbody th", "#functions th:nth-child(%d) button"
	b.click(fmt.Sprintf(header, 7))
	equal(t, "by total", b.texts(names), "handle", "flush", "parse")
	b.press(kb.Enter)
	equal(t, "by total, reversed with the keyboard", b.texts(names), "parse", "flush", "handle")
	b.click(fmt.Sprintf(header, 1))
	equal(t, "by name", b.texts(names), "flush", "handle", "parse")

}

func TestSelectingACall(t *testing.T) {
	b := open(t, pageOf(t, server()))
	b.clickAt(lanes, 0.6, rowAt(1))
	b.expect(selected, "handle", "duration 40.0 ms", "self 36.0 ms", "worker, thread 101", `path "/search"`,
		"returned 503", "on CPU 10.0 ms 25.0%", "preempted 0 ns", "blocked 30.0 ms 75.0%", "serve app.c:7")
	b.clickAt(lanes, 0.43, rowAt(2))
	b.expect(selected, "parse", "duration 4.00 ms")
	b.clickAt(lanes, 0.3, rowAt(1))
	equal(t, "after a click on nothing", b.texts(selected))

	for _, step := range [][2]string{
		{kb.ArrowRight, "/index"}, {kb.ArrowRight, "/search"}, {kb.ArrowDown, "duration 4.00 ms"},
		{kb.ArrowUp, "/search"}, {kb.ArrowDown + kb.ArrowDown, "writer"},
	} {
		b.press(step[0])
		b.expect(selected, step[1])
	}

	equal(t, "slowest", b.texts("#slowest tbody td:first-child"), "40.0 ms", "10.0 ms", "5.00 ms", "4.00 ms")
	b.click("#slowest tbody tr:nth-child(2) a")
	b.expect(selected, "/index", "returned 200")
	b.expect(inView, "15.0 ms: 7.5 ms – 22.5 ms")
	sent := pageOf(t, server()) + evaluate[string](b, "location.hash")
	open(t, sent).expect(selected, "/index")
}

func TestZoomingPanningAndSearching(t *testing.T) {
	b := open(t, pageOf(t, server()))
	whole := b.picture()
	b.expect(inView, "100 ms: 0 ms – 100 ms")
	b.click("#timeline .in")
	b.expect(inView, "50.0 ms: 25.0 ms – 75.0 ms")
	if b.picture() == whole {
		t.Error("zooming did not change the picture")
	}

	b.did(b.driver.drag(b.pointIn(lanes, 0.75, rowAt(0)), b.pointIn(lanes, 0.5, rowAt(0))))
	b.expect(inView, "50.0 ms: 37.5 ms – 87.5 ms")
	b.clickAt(lanes, 0.1, rowAt(2))
	b.expect(selected, "parse")
	b.press("f")
	b.expect(inView, "6.00 ms: 40.00 ms – 46.00 ms")
	b.press("d")
	b.expect(inView, "41.20 ms – 47.20 ms")
	b.press(kb.Escape + "0")
	if b.picture() != whole {
		t.Error("the picture did not come back")
	}

	b.did(b.driver.zoomByWheel(b.pointIn(lanes, 0.5, rowAt(0))))
	b.await(`document.querySelector("#timeline .range").value.startsWith("67.0 ms")`)

	b.click("#timeline input")
	b.press("HAND")
	equal(t, "by name", b.texts("#timeline .found"), "2 calls")
	b.press(strings.Repeat(kb.Backspace, 4) + "/sea" + kb.Enter)
	equal(t, "by value", b.texts("#timeline .found"), "1 of 1 call")
	b.expect(selected, "returned 503")
}

func TestTheFlameGraph(t *testing.T) {
	const boxes, pointed = "#flame .boxes button", "#flame .pointed"
	b := open(t, pageOf(t, server()))
	equal(t, "boxes", b.texts(boxes), "all", "main", "serve", "warm", "flush", "handle", "handle", "parse")
	b.click("#flame input")
	b.press("handle")
	equal(t, "matches", b.texts(boxes+".matched"), "handle", "handle")
	equal(t, "their time", b.texts("#flame .found"), "2 boxes: 50.0 ms, 90.9%")
	b.click("#flame .buttons button:nth-child(2)")
	equal(t, "their calls", b.texts("#flame .found"), "2 boxes: 3 calls, 75.0%")

	b.press(kb.Tab + kb.Tab + kb.ArrowDown + kb.ArrowDown + kb.Enter)
	equal(t, "widened", b.texts(boxes), "all", "main", "serve", "handle", "parse")
	b.expect(pointed, "2 calls, 50.0% · the sum of the recorded stacks that pass through serve")
	b.press(kb.Escape)
	b.expect(boxes, "flush")
}

func TestInlinedFunctionsAreInTheStacks(t *testing.T) {
	r := newRecorder()
	stack := r.Stack(trace.Stack{Truncated: true, Frames: []*trace.StackEntry{
		{Function: "grow"}, {Function: "main", Inlined: []trace.Inlined{{Function: "push"}, {Function: "fill"}}},
	}})
	r.call(trace.Record{Probe: r.timedProbe("grow"), Thread: r.thread(1, "app"), Stack: stack}, ms)
	b := open(t, pageOf(t, r.finish(ms))+"#call-0")
	equal(t, "boxes", b.texts("#flame .boxes button"), "all", "[truncated]", "main", "fill", "push", "grow")
	equal(t, "frames", b.texts(selected+" li .name"), "grow", "push", "fill", "main", "[truncated]")
}

func TestDoubtsAndVerdicts(t *testing.T) {
	r := newRecorder()
	tiny := r.AddProbe(trace.Probe{Name: "tiny", Returns: true, Overhead: 2 * µs})
	long := r.AddProbe(trace.Probe{Name: "long", Returns: true, Overhead: 2 * µs})
	r.AddProbe(trace.Probe{Name: "heartbeat", Control: true})
	thread := r.thread(1, "app")
	r.call(trace.Record{Time: ms, Probe: tiny, Thread: thread}, 20*µs)
	r.call(trace.Record{Time: 2 * ms, Probe: long, Thread: thread}, 21*µs)
	r.Append(&trace.Record{Time: 9 * ms, Probe: long, Thread: thread})
	r.Lose(4*ms, 5*ms, 1234)
	origin := trace.Origin{Host: "phone", Kernel: "7.2.0", Arch: "arm64", Command: "app --fast"}
	recording := r.Finish(trace.Window{End: 10 * ms, Truncated: true, Origin: origin}, func(trace.ProbeID) trace.Verdict {
		return trace.Verdict{Code: trace.NotMapped, Reason: "no traced process mapped it"}
	})
	notes := slices.Concat(answer.Overhead(answer.Timings(recording)), answer.Untimed(recording), answer.Doubts(recording))
	b := open(t, pageOfAnswer(t, answer.Answer{Trace: recording, Notes: notes, Headline: "2 calls"}))
	b.expect("#timeline .note", "Red bands")
	b.expect("#summary", "app --fast")
	b.expect("#doubts", "the run is void: the control probe heartbeat", "1,234 events lost", "memory limit",
		"10% of tiny (2.00 µs of 20.0 µs)", "not timed: long (1 of 2)")
	b.expect("#recording", "Calls at least 3", "Host phone", "7.2.0 arm64",
		"No events from heartbeat. not_mapped no traced process mapped it")
	const order = `[...document.querySelectorAll(".doubt:not(.silent), .headline, .facts")].map((e) => e.className)`
	equal(t, "the order", evaluate[[]string](b, order),
		"doubt grave", "doubt grave", "doubt grave", "doubt", "doubt", "headline", "facts")
}

func TestASectionWithoutDataIsLeftOut(t *testing.T) {
	equal(t, "empty", open(t, pageOf(t, newRecorder().finish(0))).texts("h2"))

	r := newRecorder()
	r.AddCount(r.AddProbe(trace.Probe{Name: "counted", CountOnly: true}), 4321)
	b := open(t, pageOf(t, r.finish(ms)))
	equal(t, "only counted", b.texts("h2, #functions tr"), "Functions", "function calls", "counted 4,321")

	r = newRecorder()
	r.Append(&trace.Record{Time: ms / 2, Probe: r.AddProbe(trace.Probe{Name: "hit"}), Thread: r.thread(1, "app")})
	b = open(t, pageOf(t, r.finish(ms)))
	equal(t, "without returns", b.texts("h2"), "Functions", "Timeline")
	b.clickAt(lanes, 0.5, rowAt(1))
	b.expect(selected, "hit", "returns were not asked for")
}

const hostile = `</script></template></title><img src=x onerror="alert(1)"><!--{{.}}&amp;'` + "\x1b[2J\u202e\xff"

// asText is how hostile must look.
const asText = `</script></template></title><img src=x onerror="alert(1)"><!--{{.}}&amp;'\x1b[2J\u202e\xff`

func TestAProgramsTextStaysText(t *testing.T) {
	r := newRecorder()
	probe := r.AddProbe(trace.Probe{
		Name: hostile, Labels: []string{hostile}, Returns: true, File: hostile, BuildID: hostile,
	})
	r.AddProbe(trace.Probe{Name: "<b>silent</b>"})
	stack := r.Stack(trace.Stack{Frames: []*trace.StackEntry{{Function: hostile, Source: hostile}}})
	r.call(trace.Record{Probe: probe, Thread: r.thread(1, hostile), Values: texts(hostile), Stack: stack}, ms)
	origin := trace.Origin{Host: hostile, Command: hostile}
	recording := r.Finish(trace.Window{End: ms, Origin: origin}, func(trace.ProbeID) trace.Verdict {
		return trace.Verdict{Code: hostile, Reason: hostile}
	})
	side := answer.Side{Title: hostile, Runs: []*trace.Trace{recording}}
	b := open(t, pageOfAnswer(t, answer.Answer{
		Trace: recording, Headline: hostile, Notes: note.List{{Code: hostile, Text: hostile}},
		Parts: []answer.Part{
			answer.Paragraph(hostile),
			answer.Table{
				Title: hostile, Columns: []answer.Column{{Title: hostile}, {}},
				Rows: []answer.Row{{Cells: []string{hostile, hostile}}},
			},
			answer.Stacks{Shown: []answer.Stack{{Heading: hostile, Lines: []string{hostile}}}},
			answer.Comparison{Functions: []string{hostile}, A: side, B: side},
		},
	}))
	b.click("#slowest a .name")
	b.click("#flame .boxes button:last-child")
	for _, place := range []string{
		".command", ".facts", ".file", "#doubts", "#latency h3", "#slowest td.text", "#flame .pointed",
		"#answers h2", "#answers tbody th", "#answers td", ".headline", ".headline + p",
		".stacks summary", ".stacks li", ".side .name", ".side .faint", ".distributions h2", ".silent",
		selected + " h3", selected + " .timing", selected + " .arguments dt", selected + " .stack",
	} {
		b.expect(place, asText)
	}
	equal(t, "a column", []string{evaluate[string](b, `document.querySelector("#answers th").textContent`)}, asText)
	b.expect(selected+" .arguments dd", strconv.Quote(hostile))
	b.expect("#functions", "<b>silent</b>")
	equal(t, "the whole name", []string{evaluate[string](b, `document.querySelector("#functions .name").title`)}, asText)
	if n := evaluate[int](b, `document.querySelectorAll("img, b, script:not([type=module])").length`); n > 0 {
		t.Errorf("the text made %d elements", n)
	}
}

// The policy is the second line of defence, so it is tried on a page into which markup was put by hand.
func TestThePolicyStopsOtherScripts(t *testing.T) {
	html := testrig.ReadFile(t, pageOf(t, server()))
	html = strings.Replace(html, "<main>", `<script>document.title = "ran"</script><main>`, 1)
	b := open(t, fileOf(t, "page.html", []byte(html)))
	if faults := watcher.take(); len(faults) != 1 || !strings.Contains(faults[0], "script-src") {
		t.Errorf("the browser reported %q", faults)
	}
	if title := evaluate[string](b, "document.title"); !strings.HasPrefix(title, "handle") {
		t.Errorf("the title is %q", title)
	}
}

func TestTheThemeIsFollowed(t *testing.T) {
	b := open(t, pageOf(t, server()))
	const paper = `getComputedStyle(document.body).backgroundColor`
	b.did(b.driver.setTheme("light"))
	lightPaper, lightLanes := evaluate[string](b, paper), b.picture()
	b.did(b.driver.setTheme("dark"))
	if evaluate[string](b, paper) == lightPaper || b.picture() == lightLanes {
		t.Error("the page or its timeline did not follow the theme")
	}
}

func TestAPhone(t *testing.T) {
	b := open(t, pageOf(t, server(), treeOf(strings.Repeat("long", 50))))
	b.narrow(360)
	b.clickAt(lanes, 0.6, rowAt(1))
	b.expect(selected, "/search")

	b.did(b.driver.pinch(b.pointIn(lanes, 0.4, rowAt(0)), 60, 120))
	b.await(`document.querySelector("#timeline .range").value.startsWith("50.0 ms")`)
	if width := evaluate[int](b, "document.documentElement.scrollWidth"); width > 360 {
		t.Errorf("the page is %d pixels wide", width)
	}
}

func TestALargeTraceIsThinnedToItsSlowestCalls(t *testing.T) {
	const calls = 105_000
	path := pageOf(t, busy(calls, 64))
	if size := len(testrig.ReadFile(t, path)); size >= 5e6 {
		t.Errorf("the page has %d bytes", size)
	}
	b := open(t, path)
	b.expect("#timeline .note", "of 105,000 calls. It keeps the slowest")
	b.expect("#functions tbody tr", "get 84,000", "put 21,000")
	counted := evaluate[int](b, `[...document.querySelectorAll(".histogram td:nth-child(2)")]
		.reduce((sum, cell) => sum + Number(cell.textContent.replaceAll(",", "")), 0)`)
	if counted != calls {
		t.Errorf("the histograms hold %d calls", counted)
	}
	b.click("#slowest a")
	b.expect(selected, "duration 7.77 ms")
}

func TestManyFunctions(t *testing.T) {
	r := newRecorder()
	for i := range int64(230) {
		r.call(trace.Record{Time: i * ms, Probe: r.timedProbe(fmt.Sprint("f", i)), Thread: r.thread(1, "app")}, i)
		r.timedProbe(fmt.Sprint("silent", i))
	}
	b := open(t, pageOf(t, r.finish(230*ms)))
	const names = "#functions tbody th"
	b.click("#recording summary")
	b.expect("#recording", "No events from 230 probes", "silent229")
	b.click("#functions th:nth-child(6) button")
	if rows := b.texts(names); len(rows) != 200 || rows[0] != "f229" {
		t.Errorf("by their slowest calls, the rows are %q", rows)
	}
	b.click("#functions .more")
	equal(t, "the last row", b.texts(names)[229:], "f0")

	b.click("#functions input")
	b.press("f29")
	equal(t, "filtered", b.texts(names), "f29")
	b.click("#functions tbody tr:not([hidden]) a")
	equal(t, "its card", b.texts(".card:focus h3"), "f29")
	b.click("#latency .more")
	b.expect("#latency .more", "(169 left)")
}

func TestTheScriptSpellsDurationsAsTheTerminalDoes(t *testing.T) {
	durations := []int64{0, 7, 999, 1000, 1125, 1375, 9995, 10_250, 99_950, 100_500, 999_499, 999_500, 2500 * ms, 1234e9}
	r := newRecorder()
	probe, thread := r.timedProbe("f"), r.thread(1, "app")
	var now int64
	for _, d := range durations {
		r.call(trace.Record{Time: now, Probe: probe, Thread: thread}, d)
		now += d + 1
	}
	b := open(t, pageOf(t, r.finish(now)))
	b.clickAt(lanes, 0.5, rowAt(0))
	for _, d := range durations {
		b.press(kb.ArrowRight)
		b.expect(selected, "duration "+render.Duration(float64(d))+" began")
	}
}

func treeOf(callee string) answer.Table {
	return answer.Table{
		Columns: []answer.Column{{Title: "share"}, {Title: "function", HasWords: true}}, Label: 1, Omitted: 2,
		Rows: []answer.Row{
			{Cells: []string{"100%", "frame"}, Share: new(1.0)},
			{Cells: []string{"90%", callee}, Share: new(0.9), Guides: []answer.Guide{answer.Last}},
		},
	}
}

func TestATableBeginsWithItsLabels(t *testing.T) {
	b := open(t, pageOf(t, server(), treeOf("paint"), answer.TextOnly{Part: answer.Paragraph("said elsewhere")}))
	equal(t, "rows", b.texts("#answers :is(tr, p)"),
		"function share", "frame 100%", "paint 90%", "… and 2 more; --top N shows them")
	const bars = `[...document.querySelectorAll("#answers rect")].map((bar) => bar.getAttribute("width"))`
	equal(t, "bars", evaluate[[]string](b, bars), "100.0%", "90.0%")
}

func TestAComparison(t *testing.T) {
	run := func(durations ...int64) *trace.Trace {
		r := newRecorder()
		probe := r.timedProbe("f")
		for i, d := range durations {
			r.call(trace.Record{Time: int64(i) * ms, Probe: probe, Thread: r.thread(1, "app")}, d)
		}
		return r.finish(10 * ms)
	}
	b := open(t, pageOf(t, nil, answer.Comparison{
		Functions: []string{"f"},
		A:         answer.Side{Title: "./old", Runs: []*trace.Trace{run(20*µs, 20*µs), run(20*µs, 10*µs)}},
		B:         answer.Side{Title: "./new", Runs: []*trace.Trace{run(10*µs, 10*µs)}},
	}))
	b.expect(".side", "A ./old 2 runs", "B ./new 1 run")
	equal(t, "distributions", b.texts(".mirrored tbody tr"),
		"25.0% 10 µs – 15 µs 100.0%", "15 µs – 20 µs", "75.0% 20 µs – 30 µs")
}

func TestAComparisonSaysWhyASideIsEmpty(t *testing.T) {
	r := newRecorder()
	r.timedProbe("handle")
	silent := r.Finish(trace.Window{End: ms}, func(trace.ProbeID) trace.Verdict {
		return trace.Verdict{Code: trace.NotMapped, Reason: "nothing mapped it"}
	})
	b := open(t, pageOf(t, nil, answer.Comparison{
		Functions: []string{"handle"},
		A:         answer.Side{Runs: []*trace.Trace{server()}}, B: answer.Side{Runs: []*trace.Trace{silent}},
	}))
	equal(t, "the reason", b.texts(".distributions p"), "In B, it is not_mapped: nothing mapped it.")
}
