package profiler

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"probesh/internal/engine/census"
	"probesh/internal/engine/stacks"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/trace"
)

// place is a trace.Place, or the copy of a stack from which one can be made. A bystander's
// stack is not unwound unless it is needed, since that opens the bystander's files.
type place struct {
	*trace.Place
	copy *stackCopy
	// isEvictable says that it is in places.copies.
	isEvictable bool
}

type stackCopy struct {
	thread *census.Thread
	tid    int32
	time   int64
	body   []byte
}

// places makes each trace.Place once.
type places struct {
	atSpots   map[uint64]*place
	withStack map[placeKey]*trace.Place
	stacks    map[*stacks.Chain]*trace.Stack
	// toUnwind are the places that are needed, and have no stacks yet.
	toUnwind []*place
	// copies are the bystanders' that no thread is still at, oldest first.
	copies    []*place
	copyBytes int
	unnamed   unnamed
	// forgotAt is when the places were last forgotten, and closedAt when a window last closed.
	forgotAt, closedAt int64
}

type placeKey struct {
	spot   uint64
	stack  *trace.Stack
	kernel *string
}

// How much is remembered.
const mostPlaces, mostCopyBytes = 1 << 15, 32 << 20

// keptFor is how long places are remembered from window to window. Each new process has them
// at other addresses, so a run of days would fill up with those of processes that have ended.
const keptFor = int64(10 * time.Second)

func (p *places) forgetPlaces() {
	p.atSpots, p.withStack = map[uint64]*place{}, map[placeKey]*trace.Place{}
	p.stacks = map[*stacks.Chain]*trace.Stack{}
}

// placeAtSpot is for a thread that leaves a CPU. Its stack may follow.
func (t *tracker) placeAtSpot(spot uint64) *place {
	if spot == 0 || t.period == 0 {
		return nil
	}
	found := t.atSpots[spot]
	if found == nil {
		if len(t.atSpots) >= mostPlaces {
			clear(t.atSpots)
		}
		found = &place{Place: &trace.Place{Spot: spot}}
		t.atSpots[spot] = found
	}
	return found
}

// placeOf takes a Sample or a Pause. A traced thread's is unwound before the next record is taken.
func (t *tracker) placeOf(th *thread, r *record.Record, spot uint64) *place {
	p := &place{Place: &trace.Place{Spot: spot, Kernel: t.kernelStacks[r.Other]}}
	// While exec loads a program, the registers are those of the last one, and the mappings are not.
	if len(r.Body) == 0 || slices.Contains(p.Kernel, "load_elf_binary") {
		return p
	}
	p.copy = &stackCopy{thread: th.census, tid: th.tid, time: t.now, body: r.Body}
	if th.isTraced {
		t.toUnwind = append(t.toUnwind, p)
	} else {
		p.copy.body = slices.Clone(r.Body)
	}
	return p
}

// mayEvict lets a bystander's copy make way for later ones.
func (t *tracker) mayEvict(p *place) {
	if p.copy == nil || p.isEvictable || slices.Contains(t.toUnwind, p) {
		return
	}
	p.isEvictable = true
	t.copies, t.copyBytes = append(t.copies, p), t.copyBytes+len(p.copy.body)
	for t.copyBytes > mostCopyBytes {
		t.dropCopy(t.copies[0])
		t.copies[0], t.copies = nil, t.copies[1:]
	}
}

func (t *tracker) dropCopy(p *place) {
	if p.copy != nil && p.isEvictable {
		t.copyBytes -= len(p.copy.body)
	}
	p.copy = nil
}

// unwind gives a place its stack. It lets go of the collector's lock meanwhile.
func (t *tracker) unwind(p *place) {
	c := p.copy
	if c == nil {
		return
	}
	t.dropCopy(p)
	var registers record.Registers
	returns, memory, ok := record.ReadStack(c.body, &registers)
	if !ok {
		return
	}
	if t.closedAt-t.forgotAt > keptFor {
		t.forgotAt = t.closedAt
		t.forgetPlaces()
		t.in.ForgetStacks()
	}
	chain := t.in.UnwindShared(c.thread, c.tid, sampleOf(&registers, returns, memory, c.time), t.now)
	if len(t.withStack) >= mostPlaces {
		t.forgetPlaces()
	}
	key := placeKey{p.Spot, t.stackOf(chain), unsafe.SliceData(p.Kernel)}
	if t.withStack[key] == nil {
		t.withStack[key] = &trace.Place{Spot: p.Spot, Stack: key.stack, Kernel: p.Kernel}
		t.in.Builder().Charge(int64(unsafe.Sizeof(trace.Place{})))
	}
	p.Place = t.withStack[key]
}

func sampleOf(registers *record.Registers, returns, memory []byte, time int64) *stacks.Sample {
	return &stacks.Sample{
		Time: time, PC: registers.PC, General: registers.General[:], Unknown: ^uint32(registers.Known), Stack: memory,
		Returns: returns,
	}
}

func (t *tracker) stackOf(chain *stacks.Chain) *trace.Stack {
	const usualBytes = 512
	stack := t.stacks[chain]
	if stack == nil {
		stack = &trace.Stack{}
		t.stacks[chain] = stack
		t.unnamed.add(stack, chain)
		t.in.Builder().Charge(usualBytes)
	}
	return stack
}

// unnamed is the stacks that have no frames yet. Naming them reads debug information, so
// it waits until a trace is read. It is safe for concurrent use.
type unnamed struct {
	mu     sync.Mutex
	chains map[*trace.Stack]*stacks.Chain
}

func (u *unnamed) add(stack *trace.Stack, chain *stacks.Chain) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.chains == nil {
		u.chains = map[*trace.Stack]*stacks.Chain{}
	}
	u.chains[stack] = chain
}

func (u *unnamed) nameAll() {
	u.mu.Lock()
	chains := u.chains
	u.chains = nil
	u.mu.Unlock()
	for stack, chain := range chains {
		*stack = chain.Named()
	}
}
