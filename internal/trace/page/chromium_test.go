package page_test

import (
	"context"
	"encoding/json"
	"os"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"probesh/internal/testrig"
)

// chromium drives Chromium through its DevTools protocol.
type chromium struct {
	ctx  context.Context
	stop func()
}

func startChromium() (driver, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.StartTimeout(testrig.Lifetime),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it will not start as root otherwise
	}
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	c := chromium{ctx, func() {
		cancel()
		free()
	}}
	if err := chromedp.Do(ctx); err != nil {
		return c, err
	}
	return c, chromedp.Listen(ctx, noticeInChromium)
}

func noticeInChromium(event any) {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		watcher.add("exception: " + e.ExceptionDetails.Text + " " + e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		watcher.add("a call of console." + string(e.Type))
	case *log.EventEntryAdded:
		watcher.add("in the console: " + e.Entry.Text)
	case *cdppage.EventJavascriptDialogOpening:
		watcher.add("a dialog: " + e.Message)
	case *network.EventRequestWillBeSent:
		watcher.request(e.Request.URL)
	}
}

func (c chromium) close() { c.stop() }

func (c chromium) do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, testrig.Lifetime)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

func (c chromium) navigate(url string) error { return c.do(chromedp.Navigate(url)) }
func (c chromium) click(at point) error      { return c.do(chromedp.MouseClickXY(at.x, at.y)) }
func (c chromium) press(keys string) error   { return c.do(chromedp.KeyEvent(keys)) }

func (c chromium) resize(width, height int) error {
	return c.do(chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromium) drag(from, to point) error {
	return c.do(chromedp.DragAndDropXY(from.x, from.y, to.x, to.y))
}

func (c chromium) evaluate(expression string) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(c.ctx, testrig.Lifetime)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[json.RawMessage](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) zoomByWheel(at point) error {
	const ctrl = 2
	_, err := chromedp.Call(c.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{
		Type: "mouseWheel", X: at.x, Y: at.y, DeltaX: 1, DeltaY: -120, Modifiers: ctrl,
	})
	return err
}

func (c chromium) pinch(at point, from, to float64) error {
	fingers := func(apart float64) []*input.TouchPoint {
		return []*input.TouchPoint{{ID: new(1.0), X: at.x, Y: at.y}, {ID: new(2.0), X: at.x + apart, Y: at.y}}
	}
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: fingers(from)},
		{Type: "touchMove", TouchPoints: fingers(to)},
		{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		if _, err := chromedp.Call(c.ctx, input.DispatchTouchEvent, touch); err != nil {
			return err
		}
	}
	return nil
}

func (c chromium) setTheme(theme string) error {
	_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
	})
	return err
}
