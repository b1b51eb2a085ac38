package page_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"probesh/internal/testrig"
)

// browser is the one tab that all the tests share, since each new one costs a process. It starts on first need.
var browser = sync.OnceValues(startBrowser)

var stopBrowser = func() {}

// suite is the tests, followed by the end of their browser.
type suite struct{ *testing.M }

func (s suite) Run() int {
	defer func() { stopBrowser() }()
	return s.M.Run()
}

func TestMain(m *testing.M) { testrig.Main(suite{m}) }

func startBrowser() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.StartTimeout(testrig.Lifetime),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it will not start as root otherwise
	}
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	stopBrowser = func() {
		stop()
		free()
	}
	if err := chromedp.Do(ctx); err != nil {
		return nil, err
	}
	return ctx, chromedp.Listen(ctx, watcher.notice)
}

// faultWatcher collects what no page may do.
type faultWatcher struct {
	lock   sync.Mutex
	path   string // of the page that is open
	faults []string
}

var watcher faultWatcher

func (w *faultWatcher) notice(event any) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if fault := faultIn(event, w.path); fault != "" {
		w.faults = append(w.faults, fault)
	}
}

func (w *faultWatcher) watch(path string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.path = path
}

// take returns the faults so far, and forgets them.
func (w *faultWatcher) take() []string {
	w.lock.Lock()
	defer w.lock.Unlock()
	faults := w.faults
	w.faults = nil
	return faults
}

// tab is an open page. The test fails if the page writes to the console, opens a dialog or makes a request.
type tab struct {
	t   testing.TB
	ctx context.Context
}

// open replaces the page that was open. It waits until the script, if it has one, has drawn it.
func open(t testing.TB, path string) tab {
	t.Helper()
	parent, err := browser()
	if err != nil {
		t.Fatalf("starting Chromium, which `make test` installs: %v", err)
	}
	ctx, cancel := context.WithTimeout(parent, testrig.Lifetime)
	t.Cleanup(func() {
		cancel()
		for _, fault := range watcher.take() {
			t.Error(fault)
		}
	})
	b := tab{t, ctx}
	watcher.watch(path)
	b.setTheme("light")
	b.do(chromedp.EmulateViewport(1200, 900), chromedp.Navigate("file://"+path))
	b.await(`document.body.matches(".ready") || document.scripts.length === 0`)
	b.settle()
	return b
}

func faultIn(event any, path string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("exception: %s %s", e.ExceptionDetails.Text, e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		return "a call of console." + string(e.Type)
	case *log.EventEntryAdded:
		return "in the console: " + e.Entry.Text
	case *cdppage.EventJavascriptDialogOpening:
		return "a dialog: " + e.Message
	case *network.EventRequestWillBeSent:
		if file, _, _ := strings.Cut(path, "#"); e.Request.URL != "file://"+file {
			return "a request for " + e.Request.URL
		}
	}
	return ""
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testrig.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) setTheme(theme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
	})
	testrig.Must(b.t, err)
}

// evaluate returns the value of a JavaScript expression, once any promise is kept.
func evaluate[T any](b tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	testrig.Must(b.t, err)
	return value
}

func (b tab) await(condition string) {
	b.t.Helper()
	testrig.Await(b.t, condition, func() bool { return evaluate[bool](b, "%s", condition) })
}

// settle waits until what is due has been drawn.
func (b tab) settle() {
	b.t.Helper()
	evaluate[bool](b, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

// texts returns what a reader sees in each element that is in sight, with white space made plain.
func (b tab) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())
		.map(e => e.innerText.replace(/\s+/g, " ").trim())`, selector)
}

func (b tab) text(selector string) string {
	b.t.Helper()
	return strings.Join(b.texts(selector), "\n")
}

// expect checks that the elements' text has each of some parts.
func (b tab) expect(selector string, parts ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q:\n%s", selector, part, text)
		}
	}
}

// pointIn scrolls to an element, and returns a point that is some share across it and some pixels down.
func (b tab) pointIn(selector string, across, down float64) (x, y float64) {
	b.t.Helper()
	box := evaluate[[3]float64](b, `{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center", inline: "nearest"});
		const box = element.getBoundingClientRect();
		[box.left, box.top, box.width] }`, selector)
	b.settle()
	return box[0] + across*box[2], box[1] + down
}

func (b tab) clickAt(selector string, across, down float64) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.pointIn(selector, across, down)))
	b.settle()
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.clickAt(selector, 0.5, 8)
}

func (b tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
	b.settle()
}

// picture returns what the timeline shows.
func (b tab) picture() string {
	b.t.Helper()
	return evaluate[string](b, `document.querySelector(%q).toDataURL()`, lanes)
}
