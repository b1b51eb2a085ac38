package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
)

// These tests use the page as a reader would, where it could mislead.

// hiddenText lists the cells whose text is not wholly in sight, once the page has been scrolled down to them.
const hiddenText = `[...document.querySelectorAll(".scrolls tbody :is(td, th)")].filter(cell => {
	if (!cell.checkVisibility() || !cell.innerText.trim()) return false;
	cell.scrollIntoView({block: "center", inline: "end"});
	const panel = cell.closest(".scrolls"), text = document.createRange();
	text.selectNodeContents(cell.querySelector(".name") ?? cell);
	return panel.scrollWidth > panel.clientWidth || [...text.getClientRects()].some(line => line.width > 2 &&
		[line.left + 1, line.right - 1].some(x => !cell.contains(document.elementFromPoint(x, line.top + line.height / 2))));
}).map(cell => cell.innerText)`

func TestNoNameOrFigureIsCoveredOnAPhone(t *testing.T) {
	tree := answer.Table{Columns: []answer.Column{
		{Title: "function", HasWords: true}, {Title: "share"}, {Title: "total"}, {Title: "source", HasWords: true},
	}}
	var row answer.Row
	for depth := range 12 {
		name := fmt.Sprintf("WebCore::RenderLayerCompositor::updateBackingAndHierarchy%d", depth)
		row.Cells = []string{name, "98.7%", "406 µs", "RenderLayerCompositor.cpp:1234"}
		tree.Rows = append(tree.Rows, row)
		row = answer.Row{Guides: row.ChildGuides(true)}
	}
	b := open(t, pageOf(t, server(), tree))
	for _, width := range []int{1200, 768, 500, 390, 320} {
		b.narrow(width)
		equal(t, fmt.Sprint("covered at ", width), evaluate[[]string](b, hiddenText))
		equal(t, fmt.Sprint("links out of sight at ", width), evaluate[[]string](b, `[...document.querySelectorAll("nav a")]
			.filter(link => link.getBoundingClientRect().right > innerWidth).map(link => link.innerText)`))
		if wide := evaluate[int](b, "document.documentElement.scrollWidth"); wide > width {
			t.Errorf("at %d pixels, the page is %d wide", width, wide)
		}
	}
	equal(t, "the titles of a row's figures", evaluate[[]string](b,
		`[...document.querySelectorAll("#functions tbody tr:first-child td:not(.wide)")].map(td => td.dataset.title)`),
		"calls", "p50", "p90", "p99", "max", "total")
	b.click("#functions th:first-child button")
	equal(t, "sorted on a phone", b.texts("#functions tbody th"), "flush", "handle", "parse")
}

func TestACallWithoutATimeSaysWhy(t *testing.T) {
	r := newRecorder()
	timed, counted := r.timedProbe("work"), r.AddProbe(trace.Probe{Name: "counted"})
	tracepoint, thread := r.AddProbe(trace.Probe{Name: "sched_switch"}), r.thread(1, "app")
	for _, event := range []trace.Record{
		{Time: 1 * ms, Probe: timed, Frame: 900}, // throws
		{Time: 2 * ms, Probe: timed, Frame: 900},
		{Time: 5 * ms, Probe: timed, Frame: 900, Kind: trace.Return},
		{Time: 6 * ms, Probe: tracepoint, Kind: trace.Hit},
		{Time: 7 * ms, Probe: counted},
		{Time: 8 * ms, Probe: timed, Frame: 900},
	} {
		event.Thread = thread
		r.Append(&event)
	}
	r.Lose(3*ms, 4*ms, 7)
	b := open(t, pageOf(t, r.finish(10*ms)))
	b.clickAt(lanes, 0.5, rowAt(0))
	for _, why := range []string{
		"it left by an exception", "events are missing while it ran", "this is a moment", "returns were not asked for",
		"before its thread or the recording ended",
	} {
		b.press(kb.ArrowRight)
		b.expect(selected, why)
	}
	b.expect("#functions tbody tr", "work ≥ 3")
	equal(t, "the doubt comes first", b.texts("#doubts .grave, .facts dd:first-of-type")[:1], b.text("#doubts .grave"))
	b.expect(".facts", "Calls at least 5")
}

// deepFlame has a wide branch that is 60 boxes deep, a shallow one, and a box too thin to see at the bottom.
func deepFlame() answer.Flame {
	var deep []string
	for depth := range 60 {
		deep = append([]string{fmt.Sprint("level", depth)}, deep...)
	}
	stacks := [][]string{deep, {"shallow"}, {"leaf", "shallow"}, append([]string{"needle"}, deep...)}
	return answer.Flame{
		Measures: []answer.Measure{{Name: "bytes not freed", Unit: answer.Bytes}},
		All: func(yield func([]string, []int64) bool) {
			for i, weight := range []int64{70_000, 20_000, 9_999, 1} {
				yield(stacks[i], []int64{weight})
			}
		},
	}
}

// isInSight is a function that tells whether nothing covers or clips the middle of an element.
const isInSight = `(element => {
	const box = element.getBoundingClientRect();
	return element.contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2));
})`

func TestTheFlameGraphStaysStillAndLeadsToAMatch(t *testing.T) {
	const pointed, shallow = "#flame .pointed", "#flame .boxes button:nth-child(3)"
	b := open(t, pageOf(t, server(), deepFlame()))
	b.expect("#flame .below", "more below")
	at := b.pointIn(shallow, 0.5, 8)
	scrolled := evaluate[float64](b, "scrollY")
	b.did(b.driver.click(at))
	equal(t, "what it is the sum of", b.texts(pointed),
		"29,999 bytes, 30.0% · the sum of the recorded stacks that pass through shallow, of which 20,000 bytes in itself")
	under := evaluate[string](b, "document.elementFromPoint(%v, %v).innerText", at.x, at.y)
	if now := evaluate[float64](b, "scrollY"); now != scrolled || under != "shallow" {
		t.Errorf("the page went from %v to %v, and %q is under the pointer", scrolled, now, under)
	}

	b.click("#flame .reset")
	b.click("#flame input")
	b.press("needle ")
	equal(t, "what stands in for the match", b.texts("#flame .hiding"), "level59")
	b.press(kb.Enter)
	equal(t, "the match", b.texts("#flame .found"), "1 of 1 box: 1 byte, <0.1%")
	if !evaluate[bool](b, `%s(document.querySelector("#flame .matched"))`, isInSight) {
		t.Error("the match is out of sight")
	}
}

func TestACellOfTheChartLeadsToItsCallAndBack(t *testing.T) {
	r := newRecorder()
	probe, thread := r.timedProbe("f", "which"), r.thread(1, "app")
	r.call(trace.Record{Time: 50 * ms, Probe: probe, Thread: thread, Values: texts("quick")}, µs)
	r.call(trace.Record{Time: 50*ms + 10*µs, Probe: probe, Thread: thread, Values: texts("slow")}, 500*µs)
	b := open(t, pageOf(t, r.finish(100*ms)))
	b.narrow(390)
	const chart = "#function-0 canvas"
	// The grid's edges are 52 and 28 pixels in, and 20 above the bottom.
	size := evaluate[[2]float64](b, `(c => [c.clientWidth, c.clientHeight])(document.querySelector(%q))`, chart)
	b.clickAt(chart, (52+0.505*(size[0]-80))/size[0], size[1]-24)
	b.await(`document.querySelector("#timeline .call").innerText.includes("quick")`)

	evaluate[bool](b, "(history.back(), true)")
	b.await(fmt.Sprintf(`location.hash === "#function-0" && document.activeElement.id === "function-0" &&
		%s(document.querySelector(%q))`, isInSight, chart))
	b.press(kb.Tab + kb.Tab + kb.ArrowUp + kb.ArrowUp)
	b.expect("#function-0 .over-time h4", "1 call of about 5")
	b.press(kb.Enter)
	b.await(`document.querySelector("#timeline .call").innerText.includes("slow")`)
}

func TestTheAddressNamesTheSelectedCall(t *testing.T) {
	b := open(t, pageOf(t, server())+"#call-0")
	b.press(kb.ArrowRight + kb.ArrowDown)
	b.await(`location.hash === "#call-2"`)
	b.press(kb.Escape)
	b.await(`location.hash === "#timeline"`)
}

func TestALongStackIsShownWhole(t *testing.T) {
	r := newRecorder()
	stack := r.stack(strings.Fields(strings.Repeat("frame ", 16) + "outermost")...)
	r.call(trace.Record{Probe: r.timedProbe("frame"), Thread: r.thread(1, "app"), Stack: stack}, ms)
	b := open(t, pageOf(t, r.finish(ms))+"#call-0")
	if evaluate[bool](b, `(stack => stack.scrollHeight > stack.clientHeight)(document.querySelector(".call .stack"))`) {
		t.Error("some frames are scrolled out of sight")
	}
	b.expect(selected+" li:last-child", "outermost")
}

func TestThreadsCanBeFoundAndNoneVanishes(t *testing.T) {
	const threads = 2003
	r := newRecorder()
	probe := r.timedProbe("f")
	for i := range int64(threads) {
		r.call(trace.Record{Time: i * ms, Probe: probe, Thread: r.thread(int32(5000+i), fmt.Sprint("pool-", i, "-x"))}, ms-i)
	}
	b := open(t, pageOf(t, r.finish(threads*ms)))
	const scope = "; the search covers only 2,000 of 2,003 calls"
	for _, search := range [][2]string{{"pool-17-x ", "1 call"}, {"5017", "1 call"}, {"pool-2002-x", "0 calls"}} {
		query, want := search[0], search[1]
		b.click("#timeline input")
		b.press(query)
		equal(t, query, b.texts("#timeline .found"), want+scope)
		b.press(strings.Repeat(kb.Backspace, len(query)))
	}

	// The last row has the band of the three threads that were left out.
	at := b.pointIn(lanes, 0.999, 0)
	height := evaluate[float64](b, `(box => (box.scrollTop = 1e9, box.clientHeight))(document.querySelector(".lanes"))`)
	b.settle()
	b.did(b.driver.click(point{at.x, at.y + height - 14}))
	b.expect("#timeline .pointed", "3 calls left out")
}
