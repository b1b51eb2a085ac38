package bpf

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/cilium/ebpf"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/kernel/procfs"
)

// set is probes that were armed together, with their programs and maps.
type set struct {
	recipe.Set
	owner
	tracer *Tracer
	// paths leads to each probed file, by its number.
	paths map[int]string

	// control has the mode, and then several copies of the probes' tallies, so that
	// CPUs seldom write to the same one.
	control shared
	copies  int
	// reported has the calls that the shell has been told of, for each probe that
	// counts some without a record.
	reported map[int]uint64

	ring     *ring
	pool     *pool
	memos    *ebpf.Map
	matchers *matchers

	// placeOf says where each recipe's code is.
	placeOf []codePlace
	// removed marks the probes that have been disarmed.
	removed     []bool
	generation  uint64
	links       links
	tracepoints []*tracepoint
}

type codePlace struct {
	program *ebpf.Program
	branch  int
}

// The parts of a set's control, and of a tally.
const (
	modeAt, recordsAllAt, nextTypicalAt, talliesAt  = 0, wordSize, 2 * wordSize, cacheLine
	strangersAt, filteredAt, passedAt, unrecordedAt = 0, wordSize, 2 * wordSize, 3 * wordSize
	tallySize, cacheLine                            = 4 * wordSize, 64
)

// The modes of a set. Any other is a generation; see program.handOver.
const (
	modeOff = iota
	modeOn
	firstGeneration
)

func (s *set) copySize() int { return (s.Probes*tallySize + cacheLine - 1) / cacheLine * cacheLine }

// prepare makes all that the set needs but its links.
func (s *set) prepare() (err error) {
	const mostCopies = 16
	s.copies = min(1<<bits.Len(uint(max(1, procfs.PossibleCPUs())-1)), mostCopies)
	s.control = s.newShared("tallies", talliesAt+s.copies*s.copySize())
	s.removed, s.generation, s.reported = make([]bool, s.Probes), firstGeneration, map[int]uint64{}
	for _, site := range s.Sites {
		if r := &s.Recipes[site.Recipe]; r.Quiet || r.Hold.Step == recipe.HoldEntry {
			s.reported[site.Probe] = 0
		}
	}
	if s.matchers, err = s.newMatchers(s.Recipes); err != nil {
		return err
	}
	if err := s.makeRoom(); err != nil {
		return err
	}
	return errors.Join(s.loadPrograms(false), s.loadPrograms(true))
}

// makeRoom finds or makes the maps that the recipes put their data in.
func (s *set) makeRoom() (err error) {
	largest, saves := 0, -1
	for i := range s.Recipes {
		r := &s.Recipes[i]
		if layout := r.Layout(elffile.HostArch); needsPool(r, layout) {
			largest = max(largest, mostBytes(r, layout, s.Limits))
		}
		if r.Memo != recipe.NoMemo {
			saves = max(saves, r.SaveCount)
		}
	}
	if saves >= 0 {
		s.memos = s.newMemos(saves)
	}
	if largest > 0 {
		if s.pool, err = s.tracer.poolFor(largest); err != nil {
			return err
		}
	}
	s.ring, err = s.tracer.ringFor(s.BufferKB)
	return errors.Join(err, s.err, s.tracer.makeHeldCalls(s))
}

// loadPrograms loads the recipes of kernel return probes, or the others. A link can
// have only one kind.
func (s *set) loadPrograms(kernelReturn bool) error {
	s.placeOf = slices.Grow(s.placeOf, len(s.Recipes))[:len(s.Recipes)]
	var waiting []int
	for index := range s.Recipes {
		if r := &s.Recipes[index]; r.KernelReturn == kernelReturn && r.Tracepoint == nil {
			waiting = append(waiting, index)
		}
	}
	for len(waiting) > 0 && s.err == nil {
		s.tracer.programs++
		p := &program{set: s, number: s.tracer.programs, arch: elffile.HostArch}
		p.begin()
		for len(waiting) > 0 && !p.isFull() {
			p.add(waiting[0])
			waiting = waiting[1:]
		}
		if p.err != nil {
			return p.err
		}
		loaded := p.submit(&s.owner)
		for branch, index := range p.branches {
			s.placeOf[index] = codePlace{loaded, branch}
		}
	}
	return s.err
}

func (s *set) setMode(mode uint64) { s.control.word(modeAt).Store(mode) }

func (s *set) tally(probe int) recipe.Tally {
	return recipe.Tally{
		Strangers: s.sum(probe, strangersAt), Filtered: s.sum(probe, filteredAt),
		Passed: s.sum(probe, passedAt) + s.sum(probe, unrecordedAt),
	}
}

// sum adds up the copies of one of a probe's counts.
func (s *set) sum(probe, outcomeAt int) (n uint64) {
	for c := range s.copies {
		n += s.control.word(talliesAt + c*s.copySize() + probe*tallySize + outcomeAt).Load()
	}
	return n
}

// appendTotals adds what the shell has yet to be told of.
func (s *set) appendTotals(totals []recipe.Total) []recipe.Total {
	for probe, before := range s.reported {
		if now := s.sum(probe, unrecordedAt); now != before {
			s.reported[probe] = now
			totals = append(totals, recipe.Total{Set: uint32(s.ID), Probe: uint32(probe), Calls: now - before})
		}
	}
	return totals
}

// armedSites returns the indexes of the breakpoints whose probes have not been removed.
func (s *set) armedSites() (sites []int) {
	for i, site := range s.Sites {
		if !s.removed[site.Probe] && !s.IsTracepoint(site) {
			sites = append(sites, i)
		}
	}
	return sites
}

// relink replaces the set's links by ones for its armed sites in some processes. No hit
// is missed, and none counts twice.
func (s *set) relink(pids []int32) error {
	s.generation = max(firstGeneration, (s.generation+1)%(1<<generationBits))
	s.setMode(s.generation)
	defer s.setMode(modeOn)
	fresh, err := s.attach(s.armedSites(), pids)
	if err != nil {
		return err
	}
	old := s.links
	s.links = fresh
	return closeLinks(old.all())
}
