package router

import (
	"probesh/internal/base/note"
	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/probe"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

func (r *Router) warnFull(limit int64) {
	r.console.Warn(note.MemoryLimit,
		"the trace has reached its memory limit of %s, so recording has stopped until it is read; "+
			"what it has is kept. Raise the limit with configure(memory_mb=...), or --memory-mb", render.Bytes(limit))
}

// warnOfNotices says what an engine could not do. stackKB is the limit of the BPF engine.
func warnOfNotices(out *console.Console, notices []collect.Notice, inUse engine.Choice, stackKB int) {
	for _, notice := range notices {
		switch {
		case notice == collect.UnnumberedThread:
			out.Warn("pid_namespace", "a traced program has made a pid namespace within probesh's, and its events there have "+
				"made-up ids, no thread names and no callers; run probesh on the host to get those")
		case notice == collect.SharedStack:
			out.Warn(note.Untimed, "a traced program runs fibers in turn on one stack, so nothing tells whose a return "+
				"is. Calls that overlap there are counted, but not recorded however slow they are")
		case inUse.Name == engine.Ftrace:
			out.Warn("stack_cut", "a stack was cut short, as ftrace copies only 3 KB of each; "+
				"the bpf engine gives whole ones, but is not in use, since %s", inUse.WhyNotBPF)
		default:
			out.Warn("stack_cut", "a stack was cut short after %d KiB; raise that with configure(stack_kb=...)", stackKB)
		}
	}
}

func warnOfDoubts(out *console.Console, doubts []collect.Doubt) {
	for _, doubt := range doubts {
		advice := `add one, as in "arg0:s32" or "$ret:s32"`
		if doubt.Label == probe.RetvalLabel {
			advice = `give it one, as in retval = "s32" or --retval-type s32`
		}
		out.Warn("untyped", "%s of %s has no type, and was read as 64 bits: %d is %d if it is an int; %s",
			doubt.Label, doubt.Probe, doubt.Value, int32(doubt.Value), advice)
	}
}

func warnOfLosses(out *console.Console, h *collect.ClosedWindow) {
	if h.Fault != nil {
		out.Warn("undecoded",
			"some events could not be decoded (%v); please report this, with the output of `probesh doctor`",
			h.Fault)
	}
	if h.Overrun > 0 {
		out.Warn(note.LostEvents, "%s lost, because the kernel's buffer filled faster than it was read: "+
			"counts are too low, and no span crosses a loss. "+
			"Add a filter, or enlarge the buffer with configure(buffer_kb=...), or --buffer-kb",
			render.Plural(h.Overrun, "event"))
	}
}
