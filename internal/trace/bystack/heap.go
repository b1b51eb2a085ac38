package bystack

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"probesh/internal/trace"
)

// A probe's labels say what its calls do to the heap.
const (
	sizeLabel  = "size"  // allocates so many bytes, at the address that it returns
	countLabel = "count" // times so many
	blockLabel = "block" // at the return: the address, where the result is 0 for success
	freesLabel = "frees" // frees that address; with a size too, it is a realloc
	execsLabel = "execs" // ends the process's heap, unless it returns
)

// execTracepoint marks the end of a process's heap.
const execTracepoint = "sched:sched_process_exec"

// Heap is what was allocated in a trace, and not freed in it.
type Heap struct {
	Sums []*Sum
	// Unknown counts the allocations whose size or result is missing.
	Unknown int
}

// block is an allocation that has not been freed.
type block struct {
	size  uint64
	stack *trace.Stack
	entry int // the Index of the event that asked for it
}

// allocation is a call of an allocator, from its entry until its return.
type allocation struct {
	block
	old      uint64 // the address that a realloc was given
	oldBlock block
	hadOld   bool
}

// replay goes through a trace's events in order.
type replay struct {
	heaps map[int32]map[uint64]block // by process, then by address
	// awaited holds the allocations under way, by the Index of their return.
	awaited map[int]allocation
	// busyUntil is, for each thread, the Index of the return of its latest allocation.
	busyUntil map[trace.Thread]int
	unknown   int
}

// Unfreed replays the allocations and frees of a trace. An allocator that is
// called by another is passed over, so that its block counts once.
func Unfreed(t *trace.Trace) Heap {
	r := replay{
		heaps: map[int32]map[uint64]block{}, awaited: map[int]allocation{}, busyUntil: map[trace.Thread]int{},
	}
	events, spans := t.Events(trace.All()), t.Spans(trace.All())
	nextSpan := 0
	for i := range events.Len() {
		event := events.At(i)
		switch {
		case event.Probe.Function == execTracepoint:
			delete(r.heaps, event.Thread.PID)
		case event.Kind == trace.Return:
			r.leave(&event)
		case nextSpan < spans.Len() && spans.EntryIndex(nextSpan) == event.Index:
			r.enter(&event, new(spans.At(nextSpan)))
			nextSpan++
		default:
			r.enter(&event, nil)
		}
	}
	return r.result()
}

func (r *replay) heapOf(event *trace.Event) map[uint64]block {
	if r.heaps[event.Thread.PID] == nil {
		r.heaps[event.Thread.PID] = map[uint64]block{}
	}
	return r.heaps[event.Thread.PID]
}

// enter takes a call, with its span if it has one. A block is freed at the
// entry, because another thread may be given its address before the return.
func (r *replay) enter(event *trace.Event, span *trace.Span) {
	if span == nil && slices.Contains(event.Labels(), execsLabel) {
		delete(r.heaps, event.Thread.PID)
		return
	}
	heap, flow := r.heapOf(event), event.Thread.Flow()
	call := allocation{block: block{stack: event.Stack, entry: event.Index}}
	if address, frees := number(event, freesLabel); frees {
		call.old = address
		call.oldBlock, call.hadOld = heap[address]
		delete(heap, address)
	}
	isNested := event.Index < r.busyUntil[flow]
	if isNested || !slices.Contains(event.Labels(), sizeLabel) {
		return
	}
	size, hasSize := number(event, sizeLabel)
	switch {
	case span == nil: // it threw, or had not returned by the end, or lies in a gap that is reported as lost
		return
	case !hasSize || span.Return.Retval.Kind() == trace.None:
		r.unknown++
		return
	}
	call.size = size
	if count, has := number(event, countLabel); has {
		call.size = saturatedProduct(size, count)
	}
	r.awaited[span.Return.Index], r.busyUntil[flow] = call, span.Return.Index
}

func (r *replay) leave(event *trace.Event) {
	call, awaited := r.awaited[event.Index]
	if !awaited {
		return
	}
	delete(r.awaited, event.Index)
	switch address := allocatedAt(event); {
	case address != 0:
		r.heapOf(event)[address] = call.block
	case call.hadOld && call.size != 0: // a realloc that fails leaves its block; one to size 0 frees it
		r.heapOf(event)[call.old] = call.oldBlock
	}
}

// allocatedAt returns the address that an allocator's return gives, or 0 if it failed.
func allocatedAt(event *trace.Event) uint64 {
	if !slices.Contains(event.Probe.RetLabels, blockLabel) {
		return event.Retval.Uint()
	}
	if event.Retval.Uint() != 0 {
		return 0
	}
	address, _ := number(event, blockLabel)
	return address
}

func (r *replay) result() Heap {
	var blocks []block
	for _, heap := range r.heaps {
		blocks = slices.AppendSeq(blocks, maps.Values(heap))
	}
	slices.SortFunc(blocks, func(a, b block) int { return a.entry - b.entry })
	var found sums
	for _, b := range blocks {
		sum := found.of(b.stack)
		sum.Count++
		sum.Amount += b.size
	}
	return Heap{found.largestFirst(), r.unknown}
}

// number returns an event's value with that label, if it has one.
func number(event *trace.Event, label string) (uint64, bool) {
	i := slices.Index(event.Labels(), label)
	if i < 0 || i >= len(event.Args) || event.Args[i].Kind() == trace.None {
		return 0, false
	}
	return event.Args[i].Uint(), true
}

// saturatedProduct keeps a request that overflows, and so fails, from looking like one for 0 bytes.
func saturatedProduct(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return math.MaxUint64
}
