package builtins

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"probesh/internal/base/rolling"
	"probesh/internal/trace"
	"probesh/internal/trace/causes"
	"probesh/internal/trace/tracefile"
)

// watcher is what a Watcher wraps.
type watcher struct {
	causes.Watch
	// folder is for keep(), or empty.
	folder string
	// windows are the latest, oldest first.
	windows []*trace.Trace
}

func watcherBuiltin() Def {
	return Def{Name: "watcher", Fn: newWatcher, Help: Help{
		Params: "over, folder=None",
		Doc:    "Makes a Watcher, which explains slow calls or stalls as the windows of `intervals()` come.",
		Args: []Arg{
			{"over", "the least duration of a slow one: nanoseconds, or a time such as `\"20ms\"`"},
			{"folder", "where `.keep()` saves. It is made now, so that a wrong one is known before the wait"},
		},
		Example: `watch = watcher("20ms")`,
	}}
}

func newWatcher(c *Call) (starlark.Value, error) {
	w := &watcher{}
	if err := c.Unpack("over", intoNanoseconds(&w.Over), "folder??", &w.folder); err != nil {
		return nil, err
	}
	if w.folder != "" {
		if err := rolling.Prepare(w.folder); err != nil {
			return nil, fmt.Errorf("recordings cannot be kept in %s: %w; name another folder", w.folder, err)
		}
	}
	w.Over = max(w.Over, 1)
	// A watch stays beside a service for days, so it lets little garbage pile up. That takes 0.1% of a CPU.
	const garbagePercent = 25
	debug.SetGCPercent(garbagePercent)
	return watcherClass().New(w), nil
}

func watcherClass() *Class[*watcher] {
	return declare("Watcher", func() Class[*watcher] {
		return Class[*watcher]{
			Doc: "What explains one window after another, against the typical calls of those before.",
			Methods: []Method[*watcher]{
				{Name: "explain", Fn: (*watcher).explain, Help: Help{
					Params: "window, name=None",
					Doc: `Returns an Explanation of a probe's slow calls that end in the window or, with no name, of the stalls.
						One that has run for a second is in it once while it is unfinished, and again when it ends.
						Arm the probe with ` + "`stack=\"caller\"`, or a call that an exception has ended will seem to hang.",
				}},
				{Name: "keep", Fn: (*watcher).keep, Help: Help{
					Params: "call, mb=100",
					Doc: `Saves a recording of a SlowCall of the latest window, with up to a second before it, and returns its path.
						It then removes the oldest such recordings, until those in the folder take at most ` + "`mb`.",
				}},
			},
		}
	})
}

func (w *watcher) explain(c *Call) (starlark.Value, error) {
	// The lead-up of a recording reaches back so far.
	const recent = int64(2 * time.Second)
	var window *trace.Trace
	var name string
	if err := c.Unpack("window", traceClass().Into(&window), "name??", &name); err != nil {
		return nil, err
	}
	if _, _, err := profileOf(window); err != nil {
		return nil, err
	}
	hangBegan := w.OldestHang()
	isOld := func(t *trace.Trace) bool {
		ledUpToHang := t.Window().End >= hangBegan-recent && t.Window().Start <= hangBegan
		return t.Window().End < window.Window().Start-recent && !ledUpToHang || t == window
	}
	w.windows = append(slices.DeleteFunc(w.windows, isOld), window)
	if name == "" {
		return explanationClass().New(&explanation{Explanation: w.ExplainStalls(window), trace: window}), nil
	}
	explained, calls := w.ExplainCalls(window, name)
	return explanationClass().New(&explanation{explained, window, &calls.Spans, calls.Hanging, nil}), nil
}

func (w *watcher) keep(c *Call) (starlark.Value, error) {
	var call slowCall
	megabytes := 100.0
	err := c.Unpack("call", slowCallClass().Into(&call), "mb?", intoNumber(&megabytes))
	if err != nil {
		return nil, err
	}
	if w.folder == "" {
		return nil, fmt.Errorf("%s: there is nowhere to keep it; give watcher() a folder", c.Name)
	}
	if len(w.windows) == 0 || call.of.trace != w.windows[len(w.windows)-1] {
		return nil, fmt.Errorf("%s: the call is not of the window that explain() was last given", c.Name)
	}
	excerpt := trace.Excerpt(w.windows, call.Interval).WithNotes(c.Console.NotesOfRun())
	name := fmt.Sprintf("%s-%d.trace", call.began().Format("20060102-150405.000000"), call.Thread.TID)
	const mostMegabytes = 1 << 40
	limit := int64(min(megabytes, mostMegabytes) * (1 << 20))
	kept := rolling.Folder{Path: w.folder, Pattern: "[0-9]*-[0-9]*.??????-[0-9]*.trace", Limit: limit}
	path, err := kept.Add(c.Context(), name, func(out io.Writer) error { return tracefile.Write(out, excerpt) })
	return starlark.String(path), err
}
