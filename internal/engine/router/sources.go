package router

import (
	"probesh/internal/engine"
	"probesh/internal/engine/bpf"
	"probesh/internal/engine/ftrace"
	"probesh/internal/engine/profiler"
	"probesh/internal/engine/recorder"
	"probesh/internal/engine/tracepoint"
	"probesh/internal/ui/console"
)

// allSources lists every source of events. A probe goes to the first that takes it.
func allSources(r *recorder.Recorder, out *console.Console) []engine.Source {
	programs := bpf.New(r, out)
	return []engine.Source{
		programs,
		tracepoint.New(r, programs),
		ftrace.New(r, out),
		profiler.New(r, out),
	}
}
