package dwarfinfo

import (
	"iter"
	"slices"
)

// addressIndex maps code addresses to the offsets of their units. It starts
// from .debug_aranges, which clang and Go do not write, and grows by reading
// units' own ranges when an address is not found.
type addressIndex struct {
	spanIndex[uint64]
	listed  map[uint64]bool // the units that .debug_aranges has
	scanned int             // how many units have been considered
}

// unitsAt yields the units that claim addr, in the order in which they were
// linked: the first has the copy of an inline function that the linker kept.
func (d *Data) unitsAt(addr uint64) iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		x, o := &d.addresses, d.main
		if x.listed == nil {
			x.readAranges(&o.aranges)
		}
		offsets := x.covering(addr)
		for len(offsets) == 0 && x.scanMore(&o.info) {
			offsets = x.covering(addr)
		}
		slices.Sort(offsets)
		for _, offset := range offsets {
			if !yield(o.unitAt(offset)) {
				return
			}
		}
	}
}

func (o *object) unitAt(offset uint64) *unit {
	defer o.inflateBeside(offset).Wait()
	return o.info.containing(offset)
}

func (x *addressIndex) readAranges(s *section) {
	const pairSize = 2 * addressSize
	x.listed = map[uint64]bool{}
	defer x.sort()
	for c := s.at(0); !c.done(); {
		start := c.pos
		length, offsetSize := c.length()
		set := c.take(length)
		if length == 0 {
			continue
		}
		set.skip(2) // the version
		unit := set.uint(offsetSize)
		set.skip(2) // the sizes of an address and a segment
		set.skip((start - set.pos) % pairSize)
		for set.end-set.pos >= pairSize {
			low := set.uint(addressSize)
			x.add(Range{low, low + set.uint(addressSize)}, unit)
		}
		x.listed[unit] = true
	}
}

// scanMore doubles the number of units considered, and reports whether any were left.
func (x *addressIndex) scanMore(info *unitList) bool {
	before, known := x.scanned, len(x.spans)
	defer func() {
		if len(x.spans) > known {
			x.sort()
		}
	}()
	for u := range info.from(before) {
		if !x.listed[u.start] {
			for _, r := range u.root().ranges() {
				x.add(r, u.start)
			}
		}
		if x.scanned++; x.scanned > 2*before {
			break
		}
	}
	return x.scanned > before
}
