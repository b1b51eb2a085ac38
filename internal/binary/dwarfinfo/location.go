package dwarfinfo

import (
	"debug/dwarf"
	"encoding/binary"
	"math"
)

// Point is a moment in the program. Several statements that need no
// instructions can share an address, and GCC numbers the states between them:
// its views.
type Point struct{ Address, View uint64 }

// After returns the last point at an address, which is what a debugger shows.
func After(addr uint64) Point { return Point{addr, math.MaxUint64} }

func (p Point) before(q Point) bool {
	return p.Address < q.Address || p.Address == q.Address && p.View < q.View
}

// Start returns the point at which the function has its arguments and has not
// yet changed any.
func (f *Function) Start() (Point, error) {
	return query(f.data(), func() Point {
		if f.repeat != nil {
			return *f.repeat
		}
		view := f.die.attr(attrGNUEntryView)
		if f.Inlined && !view.present() && !f.die.attr(dwarf.AttrEntrypc).present() {
			return After(f.Entry)
		}
		return Point{f.Entry, view.number}
	})
}

// Location is where a value is at one point.
type Location struct {
	// Ops is empty where the value is optimised out.
	Ops []Op
	// Listed says that the compiler gave this location for this very address.
	// Otherwise it is the only one, and may not hold in the prologue.
	Listed bool
}

// At returns the variable's location at a point.
func (v *Variable) At(p Point) (Location, error) {
	return query(v.die.unit.object().data, func() Location {
		for e := range v.die.lineage() {
			if constant := e.attr(dwarf.AttrConstValue); constant.present() {
				return Location{Ops: []Op{{Code: OpImplicitValue, Bytes: constant.constantBytes()}}}
			}
			if e.attr(dwarf.AttrLocation).present() {
				return e.locationAt(dwarf.AttrLocation, p)
			}
		}
		return Location{}
	})
}

// FrameBase returns the location that OpFrameBase is relative to.
func (f *Function) FrameBase(addr uint64) (Location, error) {
	return query(f.data(), func() Location { return f.Host.die.locationAt(dwarf.AttrFrameBase, After(addr)) })
}

func (v value) constantBytes() []byte {
	switch {
	case v.isConstant():
		return binary.LittleEndian.AppendUint64(nil, v.number)
	case v.isBlock():
		return append([]byte(nil), v.block...)
	}
	return append([]byte(v.text()), 0)
}

func (e die) locationAt(attr dwarf.Attr, p Point) Location {
	place := e.attr(attr)
	switch {
	case !place.present():
		return Location{}
	case place.isBlock():
		return Location{Ops: place.expression()}
	}
	list, found := place.locationList(), Location{Listed: true}
	view := func() uint64 { return 0 }
	offset := e.attr(attrGNULocviews)
	hasViews := offset.present()
	if hasViews {
		views := list.section.at(offset.number)
		view = views.uleb
	}
	for r, expression := range list.entries() {
		if r == anywhere {
			found.Ops = e.unit.readOps(expression, 0)
			continue
		}
		from, to := Point{r.Low, view()}, Point{r.High, view()}
		if from == to && !hasViews { // GCC's way to say "until the first statement"
			to.View++
		}
		if !p.before(from) && p.before(to) && !discarded(r.Low) {
			found.Ops = e.unit.readOps(expression, 0)
			break
		}
	}
	return found
}
