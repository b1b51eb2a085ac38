package page_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"probesh/internal/testrig"
	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/trace/causes"
)

const frameSource = "// 1\n// 2\n// 3\n// 4\nvoid glyph() {\n\tlock(cache); // <b>\n}\n"

// stutter has four calls of frame. Three draw for 2 ms. The last also waits 8 ms in glyph for
// a decoder, which decodes for 6 ms of those and sleeps for the rest. source is glyph's file.
func stutter(source string) *trace.Trace {
	r := newRecorder()
	frame, ui := r.timedProbe("frame"), r.thread(1, "ui")
	place := func(function, line string, kernel ...string) *trace.Place {
		frames := []*trace.StackEntry{{Function: function, Source: line}, {Function: "main"}}
		return &trace.Place{Stack: &trace.Stack{Frames: frames}, Kernel: kernel}
	}
	during := func(from, to int64) trace.Interval { return trace.Interval{From: from * ms, To: to * ms} }
	draw, glyph := place("draw", "/gone/draw.c:3"), place("glyph", source+":6", "futex_wait")
	decoder := &trace.Timeline{
		Thread: trace.Thread{PID: 100, TID: 2, Comm: hostile}, Traced: true,
		Stretches: []trace.Stretch{
			{Interval: during(8, 10), State: trace.Blocked, At: place("nap", "", "do_nanosleep")},
			{Interval: during(10, 16)},
		},
		Samples: []trace.Sample{{Time: 12 * ms, At: place("decode", "")}},
	}
	own := &trace.Timeline{Thread: trace.Thread{PID: 100, TID: 1, Comm: "ui"}, Traced: true, Stretches: []trace.Stretch{
		{Interval: during(0, 8)},
		{Interval: during(8, 16), State: trace.Blocked, At: glyph, Culprit: &decoder.Thread},
	}}
	for i, length := range []int64{2, 2, 2, 10} {
		start := 2 * ms * int64(i)
		r.call(trace.Record{Time: start, Probe: frame, Thread: ui}, length*ms)
		own.Samples = append(own.Samples, trace.Sample{Time: start + ms, At: draw})
	}
	r.SetProfile(func() *trace.Profile { return &trace.Profile{Period: ms, Timelines: []*trace.Timeline{own, decoder}} })
	return r.Finish(trace.Window{End: 16 * ms, Origin: trace.Origin{Epoch: time.Now().Add(time.Hour).UnixNano()}}, nil)
}

func explanationPage(t *testing.T, source string) tab {
	t.Helper()
	recording := stutter(source)
	e := causes.Explain(recording.Profile(), recording.Spans(trace.All()), 5*ms)
	slow := answer.SlowCall{
		Label: "frame()", Thread: e.Slow[0].Thread, During: e.Slow[0].Interval,
		Causes: e.CausesOf(e.Slow[0]), Profile: recording.Profile(),
	}
	return open(t, pageOf(t, recording,
		answer.Sources(causes.RowsOf(e.Causes)), answer.SlowAgainstTypical(e), answer.SlowCalls{slow, slow}))
}

func TestSlowCallsAgainstTypicalOnes(t *testing.T) {
	b := explanationPage(t, "/gone/text.cc")
	const extras = `[...document.querySelectorAll("#flame .boxes button")].map(
		(box) => box.textContent + " " + Math.round(parseFloat(box.style.getPropertyValue("--extra"))))`
	equal(t, "the extra share of each box", evaluate[[]string](b, extras),
		"all 80", "main 80", "glyph 100", "draw 0", "[blocked: futex] 100")
	b.expect("#flame .pointed", "10.0 ms, 100.0%", "in a typical call: 2.00 ms")
	b.click("#flame [role=group] button:nth-child(2)")
	equal(t, "a typical call", b.texts("#flame .boxes button"), "all", "main", "draw")
	equal(t, "sources that this machine lacks", b.texts("#sources"))
}

func TestASlowCallShowsWhomItWaitedFor(t *testing.T) {
	b := explanationPage(t, "/gone/text.cc")
	const call = "#slow-calls details[open]"
	b.expect(call, "10.0 ms frame() on ui (tid 1), at 6.00 ms", "running 2.00 ms, blocked 8.00 ms",
		"8.00 ms glyph (text.cc:6) waited on a futex",
		"Meanwhile, "+asText+" (tid 2): 6.00 ms decode ran", "2.00 ms nap ← main slept")
	const shapes = `[...document.querySelectorAll("#slow-calls details[open] .strips path")].map(
		(path) => [path.className.baseVal || path.parentNode.getAttribute("x"), path.getAttribute("d")].join(" "))`
	equal(t, "the strips, and the arrow from the middle of the wait", evaluate[[]string](b, shapes),
		"running M0 0H60v10H0z", "blocked M60 0H300v10H60z", "running M120 0H300v10H120z", "blocked M60 0H120v10H60z",
		"60.0% M0 30V76m-4 -6l4 6l4 -6")

	b.click(call + " .causes .causes summary")
	equal(t, "the decoder's stack", b.texts(".causes .causes li li"), "decode", "main")
	b.click("#slow-calls > details:last-child > summary")
	if open := b.texts("#slow-calls > details[open]"); len(open) != 1 {
		t.Errorf("%d calls are open", len(open))
	}
	b.narrow(320)
	if evaluate[bool](b, `document.documentElement.scrollWidth > innerWidth`) {
		t.Error("the page is wider than a phone")
	}
}

func TestTheSourceAroundACause(t *testing.T) {
	source := fileOf(t, "text.cc", []byte(strings.ReplaceAll(frameSource, "\n", "\r\n")))
	b := explanationPage(t, source)
	equal(t, "the lines", b.texts(".excerpt div"), "3 // 3", "4 // 4", "5 void glyph() {", "6 lock(cache); // <b>", "7 }")
	equal(t, "the line of the cause", b.texts(".excerpt .cause"), "6 lock(cache); // <b>")
	equal(t, "doubts", b.texts("#sources .doubt"))

	later := time.Now().Add(24 * time.Hour)
	testrig.Must(t, os.Chtimes(source, later, later))
	explanationPage(t, source).expect("#sources .doubt", "may have moved")

	secret, link := fileOf(t, "id_rsa", []byte(frameSource)), filepath.Join(testrig.Dir(t), "link.cc")
	testrig.Must(t, os.Symlink(secret, link))
	for _, file := range []string{secret, link, fileOf(t, "short.cc", []byte("// 1\n// 2\n// 3\n// 4\n"))} {
		equal(t, file, explanationPage(t, file).texts("#sources"))
	}
}

func TestTheViewsOfAProfile(t *testing.T) {
	b := open(t, pageOf(t, stutter("")))
	const boxes = "#flame .boxes button"
	b.expect(boxes, "all\nui (tid 1)", "(tid 2)\nmain\nmain\ndraw\ndecode")
	b.click("#flame .views button:nth-child(2)")
	equal(t, "running, together", b.texts(boxes), "all", "main", "draw", "decode")
	b.click("#flame .views button:nth-child(3)")
	equal(t, "bottom-up", b.texts(boxes), "all", "draw", "decode", "main", "main")
	b.click("#flame .view:not([hidden]) [role=group] button:nth-child(2)")
	b.expect(boxes, "[blocked: futex]", "[blocked: sleep]")
	b.expect("#flame .pointed", "24.0 ms")
}
