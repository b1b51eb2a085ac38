package jit

import (
	"math/bits"
	"slices"
	"time"
)

// Table holds the functions of one file, and finds them by address and time. The zero Table is empty.
type Table struct {
	Cursor  Cursor
	buckets map[bucket][]*entry
	shifts  uint64 // a bit for each that a bucket has
	added   int
	bytes   int
	// rewrites are the times at which the file began again, with how many functions came before each.
	rewrites []rewrite
}

type entry struct {
	Function
	number int
}

type rewrite struct {
	by     int64
	before int
}

// bucket holds the functions that start in one block of addresses, and are no larger than that.
// So an address can only be in a function of its own block, or of the one before.
type bucket struct {
	shift uint8
	block uint64
}

// Past these bounds the oldest functions are forgotten, and their code has no name.
const (
	maxTableBytes = 32 << 20
	maxInBucket   = 1 << 10
	maxRewrites   = 1 << 10
	entryBytes    = 160 // with its share of a bucket
)

// Bytes returns about how much memory the table takes.
func (t *Table) Bytes() int { return t.bytes }

// Add takes what has been read from the table's Cursor on.
func (t *Table) Add(batch Batch) {
	t.Cursor = batch.Next
	if batch.RewrittenBy != 0 {
		t.rewrites = append(t.rewrites[max(0, len(t.rewrites)-maxRewrites):], rewrite{batch.RewrittenBy, t.added})
	}
	for _, f := range batch.Functions {
		if f.Name == "" {
			f.Name = t.NameAt(f.MovedFrom, f.By)
		}
		if t.bytes > maxTableBytes {
			t.forgetOlderHalf()
		}
		t.add(&entry{f, t.added})
		t.added++
	}
}

func (t *Table) add(e *entry) {
	const smallest, step, largest = 8, 4, 32
	shift := max(smallest, (bits.Len64(e.Size)+step-1)/step*step)
	if e.Size == 0 || shift > largest {
		return
	}
	if t.buckets == nil {
		t.buckets = map[bucket][]*entry{}
	}
	key := bucket{uint8(shift), e.Start >> shift}
	held := t.buckets[key]
	if len(held) == maxInBucket {
		t.bytes -= entryBytes + len(held[0].Name)
		held = slices.Delete(held, 0, 1)
	}
	t.buckets[key] = append(held, e)
	t.shifts |= 1 << shift
	t.bytes += entryBytes + len(e.Name)
}

func (t *Table) forgetOlderHalf() {
	var all []*entry
	for _, held := range t.buckets {
		all = append(all, held...)
	}
	slices.SortFunc(all, func(a, b *entry) int { return a.number - b.number })
	t.buckets, t.bytes = nil, 0
	for _, e := range all[len(all)/2:] {
		t.add(e)
	}
}

// NameAt returns the name that the code at an address had at a time. It is empty if there
// is none, or if the address changed hands about then, at a moment that the file does not tell.
func (t *Table) NameAt(addr uint64, when int64) string {
	// A runtime may let code run a moment before it writes down the time.
	const lateness = int64(100 * time.Millisecond)
	var room [8]*entry
	var found, soon *entry
	for _, e := range t.holding(room[:0], addr, when) {
		switch {
		case e.After >= when && e.By > when:
			if e.By == e.After && e.By < when+lateness {
				soon = e
			}
			continue
		case found != nil && Parse(found.Name) != Parse(e.Name):
			return ""
		case e.By <= when:
			return e.Name
		}
		found = e
	}
	if found == nil {
		found = soon
	}
	if found == nil {
		return ""
	}
	return found.Name
}

// holding appends, the latest first, the functions with an address that no rewriting had withdrawn at a time.
func (t *Table) holding(found []*entry, addr uint64, when int64) []*entry {
	first := 0
	for _, r := range slices.Backward(t.rewrites) {
		if r.by <= when {
			first = r.before
			break
		}
	}
	for shifts := t.shifts; shifts != 0; shifts &= shifts - 1 {
		shift := uint8(bits.TrailingZeros64(shifts))
		for _, block := range [...]uint64{addr >> shift, addr>>shift - 1} {
			for _, e := range t.buckets[bucket{shift, block}] {
				if addr-e.Start < e.Size && e.number >= first {
					found = append(found, e)
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b *entry) int { return b.number - a.number })
	return found
}
