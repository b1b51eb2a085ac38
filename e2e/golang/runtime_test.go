package golang

import (
	"errors"
	"io"
	"os"
	"testing"

	"golang.org/x/exp/trace"

	"probesh/internal/testrig"
)

// runtimeCall is a call of serve, as the program's own runtime recorded it.
type runtimeCall struct {
	goroutine trace.GoID
	// parked is the time that it waited, and wakers who last ended such a wait, by the runtime's reason.
	parked map[string]int64
	wakers map[string]trace.GoID

	reason string
	since  trace.Time
}

// readRuntimeTrace returns the calls in order.
func readRuntimeTrace(t *testing.T, path string) (calls []*runtimeCall) {
	file, err := os.Open(path)
	testrig.Must(t, err)
	defer file.Close()
	reader, err := trace.NewReader(file)
	testrig.Must(t, err)
	var open *runtimeCall
	for {
		event, err := reader.ReadEvent()
		if errors.Is(err, io.EOF) {
			return calls
		}
		testrig.Must(t, err)
		switch kind := event.Kind(); {
		case kind == trace.EventRegionBegin:
			open = &runtimeCall{goroutine: event.Goroutine(), parked: map[string]int64{}, wakers: map[string]trace.GoID{}}
		case kind == trace.EventRegionEnd:
			calls, open = append(calls, open), nil
		case kind == trace.EventStateTransition && open != nil:
			open.take(event)
		}
	}
}

func (w *runtimeCall) take(event trace.Event) {
	change := event.StateTransition()
	if change.Resource != trace.MakeResourceID(w.goroutine) {
		return
	}
	from, to := change.Goroutine()
	switch from {
	case to: // the trace repeats each state now and then
		return
	case trace.GoWaiting:
		w.parked[w.reason] += int64(event.Time() - w.since)
		w.wakers[w.reason] = event.Goroutine()
	}
	w.reason, w.since = change.Reason, event.Time()
}
