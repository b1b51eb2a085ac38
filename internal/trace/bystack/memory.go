package bystack

import (
	"cmp"
	"maps"
	"slices"

	"probesh/internal/trace"
)

// block is an allocation that has not been freed.
type block struct {
	size  uint64
	stack *trace.Stack
	entry int    // the Index of the event that asked for it
	heap  uint64 // which of mimalloc's heaps it is in, or 0
	// inner is the address of the block that its allocator got for it from another, or 0.
	inner uint64
	// unsized is the probe that allocated it, if its size could not be read.
	unsized *trace.Probe
}

// region is a block that a program has mapped for itself.
type region struct {
	block
	start uint64
}

func (r region) end() uint64 { return r.start + r.size }

// memory is what one run of one program holds.
type memory struct {
	blocks map[uint64]block // by address
	// outer gives the address of a block by its inner one. Freeing either ends it.
	outer   map[uint64]uint64
	regions []region // in order, and apart
	// stockers are the nameless functions that have mapped memory for an allocator. In a
	// stripped program, nothing else shows that their other mappings are its too.
	stockers map[string]bool
}

func newMemory() *memory {
	return &memory{blocks: map[uint64]block{}, outer: map[uint64]uint64{}, stockers: map[string]bool{}}
}

// noteStock takes the stack of a mapping that is an allocator's.
func (m *memory) noteStock(stack *trace.Stack) {
	if caller := callerOf(stack); caller != nil && caller.Function == "" {
		m.stockers[caller.Label()] = true
	}
}

// callerOf returns the second frame of a stack, or nil.
func callerOf(stack *trace.Stack) *trace.StackEntry {
	if stack == nil || len(stack.Frames) < 2 {
		return nil
	}
	return stack.Frames[1]
}

// add notes a block. A region that it lies in is thereby an allocator's, and no longer counts.
func (m *memory) add(address uint64, b block) {
	m.blocks[address] = b
	if b.inner != 0 && b.inner != address {
		m.outer[b.inner] = address
	}
	if at, found := m.regionAt(address); found {
		m.noteStock(m.regions[at].stack)
		m.regions = slices.Delete(m.regions, at, at+1)
	}
}

func (m *memory) free(address uint64) (block, bool) {
	if _, found := m.blocks[address]; !found {
		address = m.outer[address]
	}
	b, found := m.blocks[address]
	delete(m.blocks, address)
	delete(m.outer, b.inner)
	return b, found
}

func (m *memory) destroyHeap(heap uint64) {
	maps.DeleteFunc(m.blocks, func(_ uint64, b block) bool { return b.heap == heap && heap != 0 })
}

// regionAt returns the index of the region that holds an address, or else of the first after it.
func (m *memory) regionAt(address uint64) (int, bool) {
	at, _ := slices.BinarySearchFunc(m.regions, address, func(r region, address uint64) int {
		return cmp.Compare(r.end()-1, address)
	})
	return at, at < len(m.regions) && m.regions[at].start <= address
}

func (m *memory) addRegion(r region) {
	m.unmap(r.start, r.size)
	if r.size > 0 {
		at, _ := m.regionAt(r.start)
		m.regions = slices.Insert(m.regions, at, r)
	}
}

// unmap takes whole pages out of the regions, and returns the parts that it took.
func (m *memory) unmap(start, size uint64) (taken []region) {
	const pageSize = 4096
	end := (start + size + pageSize - 1) &^ (pageSize - 1)
	if size == 0 || end <= start || start%pageSize != 0 { // the kernel refuses these
		return nil
	}
	first, _ := m.regionAt(start)
	var kept []region
	for _, r := range m.regions[first:] {
		if r.start >= end {
			break
		}
		taken = append(taken, r.between(max(r.start, start), min(r.end(), end)))
		if r.start < start {
			kept = append(kept, r.between(r.start, start))
		}
		if r.end() > end {
			kept = append(kept, r.between(end, r.end()))
		}
	}
	m.regions = slices.Replace(m.regions, first, first+len(taken), kept...)
	return taken
}

func (r region) between(start, end uint64) region {
	r.start, r.size = start, end-start
	return r
}

// appendLeft appends all that has not been freed or unmapped.
func (m *memory) appendLeft(left []block) []block {
	left = slices.AppendSeq(left, maps.Values(m.blocks))
	for _, r := range m.regions {
		if caller := callerOf(r.stack); caller == nil || !m.stockers[caller.Label()] {
			left = append(left, r.block)
		}
	}
	return left
}
