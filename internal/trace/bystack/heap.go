package bystack

import (
	"maps"
	"slices"
	"strings"

	"probesh/internal/binary/allocators"
	"probesh/internal/trace"
)

// Heap is what was allocated in a trace, and not freed in it.
type Heap struct {
	Sums []*Sum
	// Unknown counts, by probe, the allocations whose size or result is missing.
	Unknown map[string]int
	// Allocators lists the files that have a probe which allocates, and Used those where one was called.
	Allocators, Used []string
}

// allocation is a call of an allocator, from its entry until its return.
type allocation struct {
	block
	// counts is false for a mapping that is not the program's own.
	counts bool
	// within is the call of another allocator that made this one, if any.
	within *allocation
	until  int // the Index of its return

	old        uint64 // the address that a realloc was given
	oldBlock   block
	hadOld     bool
	oldRegions []region
}

// flow is what is remembered of a thread.
type flow struct {
	// outermost is its latest allocation that no other made.
	outermost *allocation
	// unreturned is its last call, if that is an allocation without a span.
	unreturned  *trace.Event
	defaultHeap uint64
}

// replay goes through a trace's events in order.
type replay struct {
	labels Labels
	roles  map[*trace.Probe]role
	// mallocLibraries are the shared libraries that stand in for the C library's allocator.
	mallocLibraries map[string]bool

	memories map[int32]*memory // by pid
	left     []block           // by the processes whose pid has been used again
	flows    map[trace.Thread]*flow
	awaited  map[int]*allocation // by the Index of their return

	unknown  map[string]int
	returned map[*trace.Probe]bool
	used     map[string]bool
}

// Unfreed replays the allocations and frees of a trace. An allocator that is
// called by another is passed over, so that its block counts once.
func Unfreed(t *trace.Trace, labels Labels) Heap {
	r, files := newReplay(t, labels)
	events, spans, restarts := t.Events(trace.All()), t.Spans(trace.All()), t.Restarts()
	nextSpan := 0
	for i := range events.Len() {
		event := events.At(i)
		for ; len(restarts) > 0 && restarts[0].Time <= event.Time; restarts = restarts[1:] {
			r.restart(restarts[0])
		}
		switch {
		case event.Kind == trace.Return:
			r.leave(&event)
		case nextSpan < spans.Len() && spans.EntryIndex(nextSpan) == event.Index:
			r.enter(&event, new(spans.At(nextSpan)))
			nextSpan++
		default:
			r.enter(&event, nil)
		}
	}
	for _, restart := range restarts {
		if restart.Time <= t.Window().End {
			r.restart(restart)
		}
	}
	sums := r.finish()
	return Heap{Sums: sums, Unknown: r.unknown, Allocators: files, Used: slices.Sorted(maps.Keys(r.used))}
}

func newReplay(t *trace.Trace, labels Labels) (r *replay, allocatorFiles []string) {
	r = &replay{
		labels: labels, roles: map[*trace.Probe]role{}, mallocLibraries: map[string]bool{},
		memories: map[int32]*memory{}, flows: map[trace.Thread]*flow{}, awaited: map[int]*allocation{},
		unknown: map[string]int{}, returned: map[*trace.Probe]bool{}, used: map[string]bool{},
	}
	probes := t.Tables().Probes
	for i := range probes {
		p := &probes[i]
		r.roles[p] = roleOf(p, labels)
		if r.roles[p].allocates && !slices.Contains(allocatorFiles, p.File) {
			allocatorFiles = append(allocatorFiles, p.File)
		}
		if name, _, _ := strings.Cut(p.Name, " in "); name == "malloc" && strings.Contains(p.File, ".so") {
			r.mallocLibraries[p.File] = true
		}
	}
	return r, allocatorFiles
}

// restart drops the memory of a program that execs, and keeps that of one that has ended.
func (r *replay) restart(restart trace.Restart) {
	if m := r.memories[restart.PID]; m != nil && !restart.Exec {
		r.left = m.appendLeft(r.left)
	}
	delete(r.memories, restart.PID)
	if f := r.flows[trace.Thread{TID: restart.PID}]; f != nil {
		r.endFlow(f)
	}
}

func (r *replay) memoryOf(event *trace.Event) *memory {
	if r.memories[event.Thread.PID] == nil {
		r.memories[event.Thread.PID] = newMemory()
	}
	return r.memories[event.Thread.PID]
}

func (r *replay) flowOf(event *trace.Event) *flow {
	key := event.Thread.Flow()
	if r.flows[key] == nil {
		r.flows[key] = &flow{}
	}
	return r.flows[key]
}

// enter takes a call, with its span if it has one. A block is freed at the
// entry, because another thread may be given its address before the return.
func (r *replay) enter(event *trace.Event, span *trace.Span) {
	role, m, f := r.roles[event.Probe], r.memoryOf(event), r.flowOf(event)
	if role.execs && span == nil {
		r.restart(trace.Restart{PID: event.Thread.PID, Exec: true})
		return
	}
	call := &allocation{block: block{stack: event.Stack, entry: event.Index, heap: f.defaultHeap}, counts: true}
	if heap, has := number(event, allocators.Heap); has {
		call.heap = heap
	}
	if f.outermost != nil && event.Index < f.outermost.until {
		call.within = f.outermost
	}
	r.release(role.effect, m, f, event, call)
	if !role.allocates {
		return
	}
	if f.unreturned != nil && !isMadeBy(event, f.unreturned) {
		r.unknown[f.unreturned.Probe.Name]++
	}
	f.unreturned = nil
	hasResult := span != nil && span.Return.Retval.Kind() != trace.None
	switch {
	case hasResult:
		r.await(f, event, call, span.Return.Index)
	case call.within == nil && call.counts:
		f.unreturned = new(*event)
		r.used[event.Probe.File] = true
	}
}

// release does what a call does at once, which is to give memory up.
func (r *replay) release(effect allocators.Effect, m *memory, f *flow, event *trace.Event, call *allocation) {
	switch effect {
	case allocators.DestroyHeap:
		m.destroyHeap(call.heap)
		if f.defaultHeap == call.heap {
			f.defaultHeap = 0
		}
	case allocators.ChooseHeap:
		f.defaultHeap = call.heap
	case allocators.Map:
		call.counts = call.within == nil && r.isOwnMapping(event)
		if call.within != nil {
			m.noteStock(event.Stack)
		}
	case allocators.Remap:
		call.counts = beginRemap(m, event, call)
	case allocators.Unmap:
		start, _ := number(event, allocators.Frees)
		size, _ := number(event, allocators.OldSize)
		m.unmap(start, size)
	default:
		if address, frees := number(event, r.labels.Frees); frees {
			call.old = address
			call.oldBlock, call.hadOld = m.free(address)
		}
	}
}

func (r *replay) await(f *flow, event *trace.Event, call *allocation, until int) {
	size, hasSize := requested(event, r.labels)
	call.size, call.until = size, until
	if !hasSize {
		call.unsized = event.Probe
	}
	r.awaited[until], r.returned[event.Probe] = call, true
	if call.within == nil {
		f.outermost = call
	}
	if call.within == nil && call.counts {
		r.used[event.Probe.File] = true
	}
}

// isMadeBy reports whether a call comes from within another, or from a jump out of it.
// The other then has its block from this one, or else has failed, and is throwing.
func isMadeBy(inner, outer *trace.Event) bool {
	caller := callerOf(outer.Stack)
	if inner.Probe == outer.Probe || inner.Stack == nil || caller == nil {
		return false
	}
	return slices.ContainsFunc(inner.Stack.Frames, func(f *trace.StackEntry) bool { return f.Address == caller.Address })
}

func (r *replay) leave(event *trace.Event) {
	call := r.awaited[event.Index]
	if call == nil {
		return
	}
	delete(r.awaited, event.Index)
	role, m := r.roles[event.Probe], r.memoryOf(event)
	switch address := r.allocatedAt(event, role, call); {
	case role.effect == allocators.Map || role.effect == allocators.Remap:
		r.finishMapping(m, call, address)
	case call.within != nil:
		call.within.inner = address
	case address != 0:
		m.add(address, call.block)
	case call.hadOld && role.effect != allocators.ResizeOrFree && call.size != 0:
		m.add(call.old, call.oldBlock) // a realloc that fails leaves its block; one to size 0 frees it
	}
}

// allocatedAt returns the address that an allocator's return gives, or 0 if it failed.
func (r *replay) allocatedAt(event *trace.Event, role role, call *allocation) uint64 {
	result := event.Retval.Uint()
	switch {
	case role.effect == allocators.ResizeInPlace && result >= call.size:
		return call.old
	case role.effect == allocators.ResizeInPlace, role.storesBlock && result != 0:
		return 0
	case role.storesBlock:
		address, _ := number(event, r.labels.Block)
		return address
	}
	return result
}

// endFlow excuses a thread's last call for having no result only if it may have been
// cut short, as other calls of its function do have theirs.
func (r *replay) endFlow(f *flow) {
	if f.unreturned != nil && !r.returned[f.unreturned.Probe] {
		r.unknown[f.unreturned.Probe.Name]++
	}
	*f = flow{}
}

func (r *replay) finish() []*Sum {
	for _, f := range r.flows {
		r.endFlow(f)
	}
	for _, m := range r.memories {
		r.left = m.appendLeft(r.left)
	}
	slices.SortFunc(r.left, func(a, b block) int { return a.entry - b.entry })
	var found sums
	for _, b := range r.left {
		if b.unsized != nil {
			r.unknown[b.unsized.Name]++
			continue
		}
		sum := found.of(b.stack)
		sum.Count++
		sum.Amount += b.size
	}
	return found.largestFirst()
}
