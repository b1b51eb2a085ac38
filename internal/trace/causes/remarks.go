package causes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

// The codes of the notes about causes.
const (
	UnknownTime note.Code = "unknown_time"
	FewSamples  note.Code = "few_samples"
	SlowerCores note.Code = "slower_cores"
	GoThreads   note.Code = "go_threads"
)

// Doubts lists what a reader must know about ranked causes.
func Doubts(list []Cause) (notes note.List) {
	const noticeable, leading = 100, 3
	var all, unknown int64
	for _, c := range list {
		all += c.NS
		if c.State == Unknown {
			unknown += c.NS
		}
	}
	if unknown*noticeable > all {
		notes = append(notes, note.Note{Code: UnknownTime, Text: fmt.Sprintf(
			"%s of %s is unknown: its records were lost, or it was not recorded", duration(unknown), duration(all))})
	}
	rows := RowsOf(list)
	for _, row := range rows[:min(leading, len(rows))] {
		if row.IsRough() && row.Total*leading >= rows[0].Total {
			return append(notes, note.Note{Code: FewSamples, Text: fmt.Sprintf(
				"the running time in %s rests on %s, which is too few to trust; record for longer, or raise --hz",
				cmp.Or(row.Where(), "an unknown place"), render.Plural(row.AllSamples, "sample"))})
		}
	}
	return notes
}

func duration(ns int64) string { return render.Duration(float64(ns)) }

// Notes is Doubts, and a word on the cores if the slow calls had worse ones.
func (e *Explanation) Notes() note.List {
	notes := Doubts(e.Causes)
	if slices.ContainsFunc(e.groups, func(g *group) bool {
		stalls, are := g.Calls.(*Stalls)
		return are && stalls.idlesInGo()
	}) {
		notes = append(notes, note.Note{Code: GoThreads, Text: "these are the threads of a Go program, each of which " +
			"runs many goroutines in turn; name a function to see what its goroutines wait for"})
	}
	if len(e.profile.Speeds) == 0 {
		return notes
	}
	var slow, typical meanCore
	for _, g := range e.groups {
		for i := range g.Len() {
			thread, during := g.Extent(i)
			if cores := CoresOf(e.profile, thread, during); g.Duration(i) >= g.over {
				slow.add(cores)
			} else {
				typical.add(cores)
			}
		}
	}
	const worse = 0.85
	say := func(format string, of func(meanCore) float64) {
		if of(slow) > 0 && of(slow) < worse*of(typical) {
			notes = append(notes, note.Note{Code: SlowerCores, Text: fmt.Sprintf(format, of(slow), of(typical))})
		}
	}
	say("the slow calls ran on smaller cores: of capacity %.0f, against %.0f for typical calls",
		func(m meanCore) float64 { return m.capacity / max(1, m.ns) })
	say("the slow calls ran on slower cores: at %.0f MHz, against %.0f for typical calls",
		func(m meanCore) float64 { return m.mhz / max(1, m.ns) })
	return notes
}

// meanCore sums the speeds of cores, each multiplied by the time on it.
type meanCore struct{ ns, capacity, mhz float64 }

func (m *meanCore) add(cores []Core) {
	for _, core := range cores {
		ns := float64(core.NS)
		m.ns, m.capacity, m.mhz = m.ns+ns, m.capacity+ns*float64(core.Capacity), m.mhz+ns*float64(core.MHz)
	}
}

// Spread finds out whether the extra running time is spread so thinly that no row shows it.
// It then returns the innermost function that holds most of that time, and how much.
func (e *Explanation) Spread() (under trace.Line, ns int64, isSpread bool) {
	const thin = 4
	running := slices.DeleteFunc(slices.Clone(e.Causes), func(c Cause) bool { return c.State != Running })
	var all int64
	within, depth := map[string]int64{}, map[string]int{}
	for i := range running {
		c, counted := &running[i], map[string]bool{}
		all += c.Weight()
		for fromOutside, line := range slices.Backward(c.Lines) {
			if !counted[line.Function] {
				counted[line.Function] = true
				within[line.Function] += c.Weight()
				depth[line.Function] = cmp.Or(depth[line.Function], len(c.Lines)-fromOutside)
			}
		}
	}
	rows, others := RowsOf(running), RowsOf(e.Causes)
	if len(rows) == 0 || rows[0].Total*thin > all || all < others[0].Total {
		return trace.Line{}, 0, false
	}
	for _, c := range running {
		for _, line := range c.Lines {
			if 2*within[line.Function] > all && !line.IsSystem() && depth[line.Function] > depth[under.Function] {
				under = line
			}
		}
	}
	return under, within[under.Function], under.Function != ""
}

// ToTime names functions that one could time next, to learn more of stalls: for each leading
// cause, the outermost function that the thread enters to do that work, and the innermost.
func (e *Explanation) ToTime() (next []trace.Line) {
	const leading, leastShare = 3, 10
	idle := map[string]bool{}
	for _, g := range e.groups {
		if stalls, are := g.Calls.(*Stalls); are && stalls.Idle != nil {
			for _, line := range stalls.Idle.Lines() {
				idle[line.Function] = true
			}
		}
	}
	rows := slices.DeleteFunc(RowsOf(e.Causes), func(r Row) bool { return r.State == Runnable })
	for _, row := range rows[:min(leading, len(rows))] {
		lines := slices.DeleteFunc(slices.Clone(row.Lines), func(l trace.Line) bool {
			canBeTimed := !l.Inlined && l.File != "" && l.Code == trace.CompiledCode
			return !canBeTimed || l.IsSystem() || startsProgram(l.Function) || idle[l.Function]
		})
		isScript := row.Own().Code == trace.ScriptCode // its runtime's functions say nothing of it
		if len(lines) == 0 || isScript || row.Total*leastShare < rows[0].Total {
			continue
		}
		for _, line := range []trace.Line{lines[len(lines)-1], lines[0]} {
			if !slices.ContainsFunc(next, func(l trace.Line) bool { return l.Function == line.Function }) {
				next = append(next, line)
			}
		}
	}
	return next
}

// startsProgram reports whether a function is on the way to main, as it can be in a program's own file.
func startsProgram(function string) bool {
	return function == "main" || function == "_start" || strings.HasPrefix(function, "__libc_start")
}
