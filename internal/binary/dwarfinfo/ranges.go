package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"iter"
	"math"
	"slices"
	"sort"
)

// Range is the addresses from Low up to, and without, High.
type Range struct{ Low, High uint64 }

// Contains reports whether addr is in the range.
func (r Range) Contains(addr uint64) bool { return r.Low <= addr && addr < r.High }

// discarded reports whether addr is one that linkers give to code they drop.
func discarded(addr uint64) bool { return addr <= 1 || addr >= math.MaxUint64-1 }

func covers(ranges []Range, addr uint64) bool {
	return slices.ContainsFunc(ranges, func(r Range) bool { return r.Contains(addr) })
}

// ranges returns the addresses of the entry's code, in the file's order. Some
// may be empty: an inlined call can take no instructions.
func (e die) ranges() []Range {
	if high := e.attr(dwarf.AttrHighpc); high.present() {
		r := Range{Low: e.attr(dwarf.AttrLowpc).address(), High: high.address()}
		if high.isConstant() {
			r.High = r.Low + high.number
		}
		if discarded(r.Low) {
			return nil
		}
		return []Range{r}
	}
	var ranges []Range
	if list := e.attr(dwarf.AttrRanges); list.present() {
		for r := range list.rangeList().entries() {
			if !discarded(r.Low) {
				ranges = append(ranges, r)
			}
		}
	}
	return ranges
}

// addressList reads a range list or a location list, which differ only in the
// expression that follows each range.
type addressList struct {
	cursor
	unit      *unit
	locations bool
	base      uint64
	rebased   bool // by the list itself: the unit's own base may well be 0
}

func (v value) rangeList() *addressList {
	o := v.unit.rangesObject()
	v.number += v.unit.base().ranges
	return v.list(&o.ranges, &o.rangeLists, v.unit.base().rangeLists)
}

func (v value) locationList() *addressList {
	o := v.unit.object()
	l := v.list(&o.loc, &o.locLists, v.unit.base().locLists)
	l.locations = true
	return l
}

func (v value) list(before5, since5 *section, table uint64) *addressList {
	s, offset := since5, v.number
	if v.unit.version < 5 {
		s = before5
	} else if v.form == formRnglistx || v.form == formLoclistx {
		offset = table + v.unit.indexedOffset(s, table, v.number)
	}
	return &addressList{cursor: s.at(offset), unit: v.unit, base: v.unit.base().pc}
}

// entries yields each range, with its expression if it has one. A range of
// dropped code begins at 0.
func (l *addressList) entries() iter.Seq2[Range, cursor] {
	return func(yield func(Range, cursor) bool) {
		next, length := l.nextSince5, l.uleb
		if l.unit.version < 5 {
			next, length = l.nextBefore5, func() uint64 { return l.uint(2) }
		}
		if l.isGNUSplit() {
			next = l.nextSince5
		}
		for r, more := next(); more; r, more = next() {
			var expression cursor
			if l.locations {
				expression = l.take(length())
			}
			if !yield(r, expression) {
				return
			}
		}
	}
}

// isGNUSplit reports whether this is a location list in a .dwo file of DWARF 4.
// DWARF 5 took its form from those, but made a range's length a LEB128 number.
func (l *addressList) isGNUSplit() bool {
	return l.unit.version < 5 && l.locations && l.unit.skeleton != nil
}

func (l *addressList) nextBefore5() (Range, bool) {
	for {
		switch low, high := l.uint(addressSize), l.uint(addressSize); {
		case low == 0 && high == 0:
			return Range{}, false
		case low == math.MaxUint64:
			l.base, l.rebased = high, true
		default:
			return l.relative(low, high), true
		}
	}
}

// The kinds of entry in a DWARF 5 location list. Range lists lack listDefault,
// and number the later ones from one lower.
const (
	listEnd = iota
	listBaseIndex
	listStartIndexEndIndex
	listStartIndexLength
	listOffsetPair
	listDefault
	listBase
	listStartEnd
	listStartLength
	listGNUViewPair
)

func (l *addressList) nextSince5() (Range, bool) {
	indexed := func() uint64 { return l.unit.indexedAddress(l.uleb()) }
	for {
		kind := int(l.u8())
		if !l.locations && kind >= listDefault {
			kind++
		}
		switch kind {
		case listEnd:
			return Range{}, false
		case listBaseIndex:
			l.base, l.rebased = indexed(), true
		case listBase:
			l.base, l.rebased = l.uint(addressSize), true
		case listGNUViewPair:
			l.uleb()
			l.uleb()
		case listStartIndexEndIndex:
			return Range{indexed(), indexed()}, true
		case listStartIndexLength:
			low := indexed()
			if l.isGNUSplit() {
				// GCC makes a range that begins within a call 2 bytes too short. A length
				// can so be -1, which must not be taken for all the code that follows.
				return Range{low, low + uint64(max(0, l.int(4)))}, true
			}
			return Range{low, low + l.uleb()}, true
		case listOffsetPair:
			return l.relative(l.uleb(), l.uleb()), true
		case listDefault:
			return anywhere, true
		case listStartEnd:
			return Range{l.uint(addressSize), l.uint(addressSize)}, true
		case listStartLength:
			low := l.uint(addressSize)
			return Range{low, low + l.uleb()}, true
		default:
			l.section.damaged("unknown kind of entry before %#x", l.pos)
		}
	}
}

// anywhere is the range of a location that holds where no other does.
var anywhere = Range{0, math.MaxUint64}

func (l *addressList) relative(low, high uint64) Range {
	if l.rebased && discarded(l.base) {
		return Range{}
	}
	return Range{l.base + low, l.base + high}
}

// spanIndex finds what covers an address. Ranges may overlap, as when the
// linker kept one of several units' copies of a function.
type spanIndex[T any] struct{ spans []span[T] }

type span[T any] struct {
	Range
	reach uint64 // the highest end of this span and those before it
	item  T
}

func (x *spanIndex[T]) add(r Range, item T) {
	if r.Low < r.High && !discarded(r.Low) {
		x.spans = append(x.spans, span[T]{Range: r, item: item})
	}
}

// sort must come between add and covering.
func (x *spanIndex[T]) sort() {
	slices.SortFunc(x.spans, func(a, b span[T]) int { return cmp.Compare(a.Low, b.Low) })
	var reach uint64
	for i := range x.spans {
		reach = max(reach, x.spans[i].High)
		x.spans[i].reach = reach
	}
}

// covering returns the items whose range holds addr, those that begin nearest first.
func (x *spanIndex[T]) covering(addr uint64) []T {
	var items []T
	after := sort.Search(len(x.spans), func(i int) bool { return x.spans[i].Low > addr })
	for i := after - 1; i >= 0 && x.spans[i].reach > addr; i-- {
		if x.spans[i].Contains(addr) {
			items = append(items, x.spans[i].item)
		}
	}
	return items
}
