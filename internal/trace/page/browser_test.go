package page_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"probesh/internal/testrig"
)

// driver is a browser's one tab, which all the tests share, since each new one costs a process.
type driver interface {
	navigate(url string) error
	resize(width, height int) error
	setTheme(theme string) error
	// evaluate returns the value of a JavaScript expression, once any promise is kept.
	evaluate(expression string) (json.RawMessage, error)
	click(at point) error
	drag(from, to point) error
	// zoomByWheel turns the wheel up by a notch, with Ctrl held.
	zoomByWheel(at point) error
	// pinch keeps one finger still, and moves another from one distance to its right to another.
	pinch(at point, from, to float64) error
	// press takes characters, and the keys of package kb.
	press(keys string) error
	close()
}

type point struct{ x, y float64 }

// browser starts on first need.
var browser = sync.OnceValues(func() (driver, error) {
	start := startChromium
	if os.Getenv("PAGE_BROWSER") == "firefox" {
		start = startFirefox
	}
	started, err := start()
	stopBrowser = started.close
	return started, err
})

var stopBrowser = func() {}

// suite is the tests, followed by the end of their browser.
type suite struct{ *testing.M }

func (s suite) Run() int {
	defer func() { stopBrowser() }()
	return s.M.Run()
}

func TestMain(m *testing.M) { testrig.Main(suite{m}) }

// faultWatcher collects what no page may do.
type faultWatcher struct {
	lock   sync.Mutex
	path   string // of the page that is open
	faults []string
}

var watcher faultWatcher

func (w *faultWatcher) add(fault string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.faults = append(w.faults, fault)
}

func (w *faultWatcher) request(url string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if file, _, _ := strings.Cut(w.path, "#"); url != "file://"+file && !strings.HasPrefix(url, "data:") {
		w.faults = append(w.faults, "a request for "+url)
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
	t      testing.TB
	driver driver
}

// open replaces the page that was open. It waits until the script has drawn it.
func open(t testing.TB, path string) tab {
	t.Helper()
	started, err := browser()
	if err != nil {
		t.Fatalf("starting the browser, which the make target installs: %v", err)
	}
	t.Cleanup(func() {
		for _, fault := range watcher.take() {
			t.Error(fault)
		}
	})
	b := tab{t, started}
	watcher.watch(path)
	testrig.Must(t, started.resize(1200, 900))
	testrig.Must(t, started.navigate("file://"+path))
	b.await(`document.body.matches(".ready")`)
	b.settle()
	return b
}

// did checks the outcome of an action, and waits for its effect.
func (b tab) did(err error) {
	b.t.Helper()
	testrig.Must(b.t, err)
	b.settle()
}

// narrow makes the window a phone's.
func (b tab) narrow(width int) {
	b.t.Helper()
	b.did(b.driver.resize(width, 740))
	b.await(fmt.Sprintf("innerWidth === %d", width))
	b.settle()
}

// evaluate returns the value of a JavaScript expression, once any promise is kept.
func evaluate[T any](b tab, format string, args ...any) (value T) {
	b.t.Helper()
	text, err := b.driver.evaluate(fmt.Sprintf(format, args...))
	testrig.Must(b.t, err)
	testrig.Must(b.t, json.Unmarshal(text, &value))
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
func (b tab) pointIn(selector string, across, down float64) point {
	b.t.Helper()
	box := evaluate[[3]float64](b, `(element => {
		element.scrollIntoView({block: "center", inline: "nearest"});
		const box = element.getBoundingClientRect();
		return [box.left, box.top, box.width];
	})(document.querySelector(%q))`, selector)
	b.settle()
	return point{box[0] + across*box[2], box[1] + down}
}

func (b tab) clickAt(selector string, across, down float64) {
	b.t.Helper()
	b.did(b.driver.click(b.pointIn(selector, across, down)))
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.clickAt(selector, 0.5, 8)
}

func (b tab) press(keys string) {
	b.t.Helper()
	b.did(b.driver.press(keys))
}

// picture returns what the timeline shows.
func (b tab) picture() string {
	b.t.Helper()
	return evaluate[string](b, `document.querySelector(%q).toDataURL()`, lanes)
}
