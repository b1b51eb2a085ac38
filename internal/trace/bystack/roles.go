package bystack

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"probesh/internal/binary/allocators"
	"probesh/internal/trace"
)

// Labels name the values of a probe that say what its calls do to the heap.
type Labels struct{ Size, Count, Frees, Block string }

// UsualLabels are those with which well-known allocators are armed.
var UsualLabels = Labels{
	Size: string(allocators.Size), Count: string(allocators.Count),
	Frees: string(allocators.Frees), Block: string(allocators.Block),
}

// role is what a probe's calls do to the heap.
type role struct {
	effect allocators.Effect
	// allocates says that a call can give a block, and storesBlock that it does not return its address.
	allocates, storesBlock bool
	// execs marks the probe by which a recording without Restarts shows an exec.
	execs bool
}

func roleOf(p *trace.Probe, labels Labels) role {
	r := role{
		allocates:   slices.Contains(p.Labels, labels.Size),
		storesBlock: slices.Contains(p.RetLabels, labels.Block),
		execs:       p.Function == "sched:sched_process_exec" || slices.Contains(p.Labels, "execs"),
	}
	name, _, _ := strings.Cut(p.Name, " in ")
	function, known := allocators.Lookup(name, allocators.Prefixes)
	isMissing := func(v allocators.Value) bool { return v != "" && !slices.Contains(p.Labels, string(v)) }
	if known && !slices.ContainsFunc(function.Args, isMissing) {
		r.effect, r.allocates = function.Effect, function.Allocates()
	}
	return r
}

func number[L ~string](event *trace.Event, label L) (uint64, bool) {
	v := event.Arg(string(label))
	return v.Uint(), v.Kind() != trace.None
}

// requested returns the bytes that a call asks for, if that is known.
func requested(event *trace.Event, labels Labels) (uint64, bool) {
	size, has := number(event, labels.Size)
	if !has {
		return copiedBytes(event)
	}
	count, has := number(event, labels.Count)
	if !has {
		return size, true
	}
	// A request that overflows fails, and must not look like one for 0 bytes.
	if high, low := bits.Mul64(size, count); high == 0 {
		return low, true
	}
	return math.MaxUint64, true
}

// copiedBytes returns the size of strdup's or strndup's copy.
func copiedBytes(event *trace.Event) (uint64, bool) {
	const shortestCut = 200 // a long string may have been cut, and then ends in dots
	text := event.Arg(string(allocators.Text))
	has := text.Kind() != trace.None
	length := uint64(len(text.String()))
	isCut := length >= shortestCut && strings.HasSuffix(text.String(), "...")
	if limit, limited := number(event, allocators.Limit); limited && (limit+3 <= length || !isCut) {
		return min(length, limit) + 1, has
	}
	return length + 1, has && !isCut
}
