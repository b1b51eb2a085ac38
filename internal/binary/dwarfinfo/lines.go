package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"
)

// Position is a line of a source file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// rowsAt returns the sequence that holds addr, or nil.
func (u *unit) rowsAt(addr uint64) []row {
	t := u.lineTable().decode()
	found := t.index.covering(addr)
	if len(found) == 0 {
		return nil
	}
	return t.sequences[found[0]]
}

// LineAt returns the source line of the instruction at addr.
func (d *Data) LineAt(addr uint64) (Position, error) {
	return query(d, func() Position {
		for u := range d.unitsAt(addr) {
			rows := u.rowsAt(addr)
			after := sort.Search(len(rows), func(i int) bool { return rows[i].address > addr })
			// Line 0 marks code of the compiler's own, which serves the line before.
			for _, r := range slices.Backward(rows[:after]) {
				if r.line != 0 {
					return Position{u.lineTable().fileName(uint64(r.file)), int(r.line)}
				}
			}
		}
		panic(failure{ErrNotFound})
	})
}

// LinePlace is where the code of a source line begins in one function.
type LinePlace struct {
	Position
	Point
	// Function is the instance that the line is part of. It is nil if no entry describes it.
	Function *Function
	// Column is 0 if the compiler gives none.
	Column int
	// Others are the line's further statements in the same instance. Each is
	// either the rest of the line, or a copy that an optimiser has made of it.
	Others []LinePlace
}

// AddressesOfLine returns, by address, where a line begins in each instance of
// the function that it is in. The file is a path or any tail of one. If the
// line has no code in a file, the result has the next one there that does, so
// the caller must compare Line. It reads every unit.
func (d *Data) AddressesOfLine(file string, line int) ([]LinePlace, error) {
	return query(d, func() (places []LinePlace) {
		nearest := map[string]int{}
		var found []statement
		for u := range d.main.allUnits() {
			found = append(found, u.statements(path.Clean(file), line, nearest)...)
		}
		slices.SortStableFunc(found, func(a, b statement) int { return cmp.Compare(a.Address, b.Address) })
		found = slices.DeleteFunc(found, func(s statement) bool { return s.Line != nearest[s.File] })
		seen := map[die]int{}
		for _, s := range slices.CompactFunc(found, func(a, b statement) bool { return a.Address == b.Address }) {
			scope := s.scope()
			if at, ok := seen[scope]; ok {
				s.Function = places[at].Function
				places[at].Others = append(places[at].Others, s.LinePlace)
				continue
			}
			if scope.exists() {
				seen[scope], s.Function = len(places), newFunction(scope)
			}
			places = append(places, s.LinePlace)
		}
		if len(places) == 0 {
			check(ErrNotFound)
		}
		return places
	})
}

// Earlier returns where the function has statements of the lines above this
// one. Code that passes such a point and comes back has gone round a loop.
func (p LinePlace) Earlier() ([]Point, error) {
	return query(p.Function.data(), func() (points []Point) {
		u, from := p.Function.die.unit, p.Function.die.declaredAt().Line
		for _, part := range p.Function.Host.Ranges {
			for _, r := range u.rowsAt(part.Low) {
				above := from <= int(r.line) && int(r.line) < p.Line
				if above && r.statement && part.Contains(r.address) && u.lineTable().fileName(uint64(r.file)) == p.File {
					points = append(points, Point{r.address, uint64(r.view)})
				}
			}
		}
		return points
	})
}

type statement struct {
	LinePlace
	unit *unit
}

// statements returns the unit's statements in a file that are on line or after
// it, and no further than the nearest so far, which it updates for each path.
func (u *unit) statements(file string, line int, nearest map[string]int) (found []statement) {
	// Partial and type units borrow the table of a unit that has code.
	if len(u.root().ranges()) == 0 {
		return nil
	}
	t, matching := u.lineTable(), map[uint32]bool{}
	for i, name := range t.files {
		if name == file || strings.HasSuffix(name, "/"+file) {
			matching[uint32(i)] = true
		}
	}
	if len(matching) == 0 {
		return nil
	}
	// A header is in nearly every unit, and all their rows would not be worth keeping.
	for program := t.program; !program.done(); {
		rows := program.sequence()
		if len(rows) < 2 || discarded(rows[0].address) {
			continue
		}
		for _, r := range rows[:len(rows)-1] {
			if !r.statement || int(r.line) < line || !matching[r.file] || r.address == rows[len(rows)-1].address {
				continue
			}
			at := Position{t.files[r.file], int(r.line)}
			if best, ok := nearest[at.File]; !ok || at.Line <= best {
				nearest[at.File] = at.Line
				place := LinePlace{Position: at, Point: Point{r.address, uint64(r.view)}, Column: int(r.column)}
				found = append(found, statement{place, u})
			}
		}
	}
	return found
}

// scope returns the function instance that the statement is part of. Its first
// instruction may well belong to something that it calls and that is inlined,
// so this is the innermost one that was declared before it in the same file.
func (s statement) scope() die {
	hosts := s.unit.subprogramsAt(s.Address)
	if _, missing := s.unit.entries(); missing != nil || len(hosts) == 0 {
		return die{}
	}
	best, bestLine := hosts[0], 0
	consider := func(e die) {
		at := e.declaredAt()
		nearer := bestLine < at.Line || bestLine == at.Line && !covers(best.ranges(), s.Address)
		if at.File == s.File && nearer && at.Line <= s.Line {
			best, bestLine = e, at.Line
		}
	}
	consider(best)
	for e := range hosts[0].descendants(everywhere) {
		if e.tag() != dwarf.TagInlinedSubroutine {
			continue
		}
		// A statement that takes no instruction lies just outside its copy's code.
		ranges := e.ranges()
		touches := func(r Range) bool { return r.Low <= s.Address && s.Address <= r.High }
		if e.entry(ranges) == s.Address || slices.ContainsFunc(ranges, touches) {
			consider(e)
		}
	}
	return best
}
