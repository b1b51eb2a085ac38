package bpf

import (
	"cmp"
	"encoding/json"
	"slices"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
)

// setBuilder gathers the sites of probes that are armed together, and their recipes.
type setBuilder struct {
	arch    elffile.Arch
	probes  []*engine.Probe
	recipes []recipe.Recipe
	sites   []builtSite
	// numbers finds a recipe by its JSON.
	numbers map[string]int
}

type builtSite struct {
	recipe.Site
	meaning collect.Site
	// values is how many of the recipe's values are the event's. The filter has the rest.
	values int
	refine Refine
	rank   int
}

// newSetBuilder returns one with room for so many probes.
func newSetBuilder(arch elffile.Arch, probes int) *setBuilder {
	return &setBuilder{arch: arch, numbers: map[string]int{}, sites: make([]builtSite, 0, probes)}
}

// add takes in a probe or, after an error, nothing of it.
func (b *setBuilder) add(p *engine.Probe, steps []step) error {
	numbers := make([]int, len(steps))
	for i := range steps {
		var err error
		if numbers[i], err = b.numberOf(&steps[i].Recipe); err != nil {
			return err
		}
	}
	for i, step := range steps {
		place := recipe.Site{
			Offset: step.site.Offset, Semaphore: step.site.Semaphore, Recipe: numbers[i], Probe: len(b.probes),
		}
		if p.File != nil {
			place.File = int(p.File.ID())
		}
		b.sites = append(b.sites, builtSite{place, step.meaning, step.values, step.refine, rankOf(step.site)})
	}
	b.probes = append(b.probes, p)
	return nil
}

func (b *setBuilder) numberOf(r *recipe.Recipe) (int, error) {
	key, err := json.Marshal(r)
	number, known := b.numbers[string(key)]
	if known || err != nil {
		return number, err
	}
	if err := r.Validate(b.arch); err != nil {
		return 0, err
	}
	b.numbers[string(key)] = len(b.recipes)
	b.recipes = append(b.recipes, *r)
	return len(b.recipes) - 1, nil
}

// rankOf orders the sites at one instruction: a call begins before it ends.
func rankOf(site *probe.Site) int {
	if site.Role == probe.Return {
		return 1
	}
	return 0
}

// set puts the sites in order, and returns all that has been gathered.
func (b *setBuilder) set() *recipe.Set {
	slices.SortStableFunc(b.sites, func(x, y builtSite) int { return cmp.Compare(x.rank, y.rank) })
	s := &recipe.Set{Recipes: b.recipes, Probes: len(b.probes), Sites: make([]recipe.Site, len(b.sites))}
	for i, site := range b.sites {
		s.Sites[i] = site.Site
	}
	return s
}

// step is what one site of a probe does.
type step struct {
	recipe.Recipe
	site    *probe.Site
	meaning collect.Site
	values  int
	refine  Refine
}

func stepsOf(p *engine.Probe) []step {
	plan := p.Plan
	rules, telling := calls.Rules(plan, p.Filter.OnEntries()), plan.EntriesTellingCaller(p.Filter)
	// Only the collector can tell a call from a pass of its loop.
	countsInKernel := p.Info.CountOnly && !slices.ContainsFunc(rules, func(r calls.Rule) bool { return r.Repeats })
	var steps []step
	for i := range plan.Sites {
		site := &plan.Sites[i]
		s := step{site: site, meaning: collect.Site{Probe: p.Key, Rule: rules[i]}}
		s.KernelReturn, s.Frame, s.Quiet = site.KernelReturn, site.Frame, countsInKernel
		switch {
		case site.Role.Counts():
			s.beginCall(p, slices.Contains(telling, site.Offset))
		case countsInKernel:
			continue
		case site.Role == probe.Return:
			s.endCall(p)
		}
		s.keepMemo(plan)
		steps = append(steps, s)
		if site.KernelReturn && !slices.Contains(telling, site.Offset) {
			steps = append(steps, callerNote(p, site))
		}
	}
	for i := range steps {
		steps[i].finish(p)
	}
	return steps
}

// callerNote records the caller where no entry does. The breakpoint is there anyway.
func callerNote(p *engine.Probe, awaited *probe.Site) step {
	return step{
		Recipe:  recipe.Recipe{Frame: p.Plan.EntryFrame(), Caller: p.Plan.ReturnAddress()},
		site:    &probe.Site{Offset: awaited.Offset},
		meaning: collect.Site{Probe: p.Key, Silent: true},
	}
}

func (s *step) beginCall(p *engine.Probe, tellsCaller bool) {
	s.Counts, s.Values = true, s.site.Args
	s.Stack, s.StackCaller = p.Plan.Stack, s.site.Caller
	if s.meaning.Opens || tellsCaller {
		s.Caller = p.Plan.ReturnAddressAt(s.site)
	}
	if p.Filter.OnEntries() {
		s.Filter = p.Filter.Root
	}
}

func (s *step) endCall(p *engine.Probe) {
	site := s.site
	s.When = site.When
	switch {
	case site.Retval != nil:
		s.Values = append([]probe.Fetch{*site.Retval}, site.RetArgs...)
	case len(site.RetArgs) > 0:
		s.Values = append([]probe.Fetch{{}}, site.RetArgs...)
	}
	if p.Filter.OnReturns() && site.Retval != nil {
		s.Filter = p.Filter.Root
	}
	s.meaning.Silent = !p.Plan.Returns || p.Filter.OnReturns() && site.Retval == nil
	if site.Shared {
		s.Caller = p.Plan.ReturnAddressAt(site)
	}
}

func (s *step) keepMemo(plan *probe.Plan) {
	saves := plan.SaveCount()
	switch {
	case saves == 0, s.site.Role.Counts() && len(s.site.Saves) == 0:
		return
	case s.site.Role == probe.Return:
		s.Memo = recipe.Recall
	case s.site.Role == probe.Reset:
		s.Memo = recipe.Forget
	case s.site.Repeats:
		s.Memo, s.Saves = recipe.SaveFirst, s.site.Saves
	default:
		s.Memo, s.Saves = recipe.Save, s.site.Saves
	}
	s.SaveCount = saves
}

func (s *step) finish(p *engine.Probe) {
	s.Everyone, s.values = s.Everyone || p.Everywhere(), len(s.Values)
	s.Filter = s.Filter.WithSubjects(s.asValue)
	inImage := func(f probe.Fetch) bool { return f.Uses(probe.OpImage) }
	if slices.ContainsFunc(s.Values, inImage) || slices.ContainsFunc(s.Saves, inImage) {
		s.Offset = s.site.Offset
	}
}

// asValue puts a filter's subject in a recipe's terms. It adds the thread's name to the step's
// values, if that is tested.
func (s *step) asValue(subject probe.Subject) probe.Subject {
	switch {
	case subject.Source == probe.Result:
		return probe.Subject{Source: probe.Argument}
	case subject.Common() == probe.CommonComm:
		name := probe.Fetch{Value: &probe.Operand{Op: probe.OpThreadName}, Type: probe.Type{Kind: probe.String}}
		s.Values = append(s.Values[:s.values:s.values], name)
		return probe.Subject{Source: probe.Argument, Index: s.values}
	}
	return subject
}
