package symbols

import (
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/dwarfinfo"
)

// copiesOfLine returns the places that between them see each run of a line in one
// function instance. An optimiser may give a line a copy on each of several
// paths, or in each version of a loop. sure is false if some runs may be missed
// or counted twice.
func (b *Binary) copiesOfLine(line dwarfinfo.LinePlace) (copies []dwarfinfo.LinePlace, sure bool) {
	alone := []dwarfinfo.LinePlace{line}
	if len(line.Others) == 0 {
		return alone, true
	}
	if unoptimised, err := line.Function.Host.Unoptimised(); err == nil && unoptimised {
		return alone, true
	}
	body, err := b.Code().FunctionAt(line.Function.Host.Entry)
	if err != nil {
		return alone, false
	}
	earlier, err := line.Earlier()
	if err != nil {
		return alone, false
	}
	flow := lineFlow{body, append(alone, line.Others...), earlier}
	// A break takes no instruction, and so may lie where other paths join its own.
	copies = slices.DeleteFunc(flow.beginnings(), func(s dwarfinfo.LinePlace) bool {
		owner, _ := b.LineAt(s.Address)
		return owner.Line != s.Line && flow.continuesAnother(s)
	})
	if len(copies) == 0 {
		return alone, true
	}
	return copies, flow.isExact(copies)
}

// lineFlow follows a function's code between the statements of one line.
type lineFlow struct {
	body       *code.Function
	statements []dwarfinfo.LinePlace
	earlier    []dwarfinfo.Point
}

// beginnings returns the statements that a call can reach first, and their
// likes that it reaches by way of an earlier line.
func (f lineFlow) beginnings() []dwarfinfo.LinePlace {
	all := addressesOf(f.statements)
	first := f.among(f.body.FirstOf(all))
	again := f.body.NextOf(f.earlierAddresses(), all)
	return slices.DeleteFunc(slices.Clone(f.statements), func(s dwarfinfo.LinePlace) bool {
		returnedTo := slices.Contains(again, s.Address) || f.followsEarlier(s)
		return !slices.Contains(addressesOf(first), s.Address) && (!returnedTo || !resembles(s, first))
	})
}

// continuesAnother reports whether s comes straight after a statement to its left.
func (f lineFlow) continuesAnother(s dwarfinfo.LinePlace) bool {
	notLeft := func(other dwarfinfo.LinePlace) bool { return other.Column >= s.Column }
	left := slices.DeleteFunc(slices.Clone(f.statements), notLeft)
	return slices.Contains(f.body.NextOf(addressesOf(left), append(f.earlierAddresses(), s.Address)), s.Address)
}

// isExact looks for one run that passes two of the copies, and for a repeat in
// an unrolled loop that is not among them.
func (f lineFlow) isExact(copies []dwarfinfo.LinePlace) bool {
	probed := addressesOf(copies)
	stops := append(f.earlierAddresses(), probed...)
	for _, from := range probed {
		for _, next := range f.among(f.body.NextOf([]uint64{from}, stops)) {
			if next.Address != from && slices.Contains(probed, next.Address) && !f.followsEarlier(next) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(f.statements, func(s dwarfinfo.LinePlace) bool {
		return !slices.Contains(probed, s.Address) && resembles(s, copies) && f.body.InLoop(s.Address)
	})
}

// followsEarlier reports whether an earlier line's statement, which takes no
// instruction, comes just before s.
func (f lineFlow) followsEarlier(s dwarfinfo.LinePlace) bool {
	precedes := func(p dwarfinfo.Point) bool { return p.Address == s.Address && p.View < s.View }
	return slices.ContainsFunc(f.earlier, precedes)
}

func (f lineFlow) earlierAddresses() (addresses []uint64) {
	for _, p := range f.earlier {
		addresses = append(addresses, p.Address)
	}
	return addresses
}

func (f lineFlow) among(addresses []uint64) []dwarfinfo.LinePlace {
	elsewhere := func(s dwarfinfo.LinePlace) bool { return !slices.Contains(addresses, s.Address) }
	return slices.DeleteFunc(slices.Clone(f.statements), elsewhere)
}

// resembles reports whether s begins in the same column as one of others.
func resembles(s dwarfinfo.LinePlace, others []dwarfinfo.LinePlace) bool {
	return s.Column != 0 && slices.ContainsFunc(others, func(o dwarfinfo.LinePlace) bool { return o.Column == s.Column })
}

func addressesOf(places []dwarfinfo.LinePlace) (addresses []uint64) {
	for _, p := range places {
		addresses = append(addresses, p.Address)
	}
	return addresses
}
