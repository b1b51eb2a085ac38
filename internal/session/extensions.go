package session

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"probesh/internal/base/note"
	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/stacks"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/target/launch"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

// A call that ends by a jump to other code is seen where it comes back, which may be in any
// file; see probe.OpenEnd. So a probe gets more sites: before a program is traced, from what
// its code shows, and while it runs, from the return addresses that calls prove to have.

// place is an instruction in a file.
type place struct {
	file   elffile.Identity
	offset uint64
}

// extendTo gives the probes the sites that they need in the program that open finds, if it finds one.
func (s *Session) extendTo(open func() *symbols.Binary) {
	const fewLibraries = 8 // of more, reading each would hold the launch up
	needy := slices.DeleteFunc(slices.Clone(s.probes), func(p *Probe) bool {
		return p.Symbol == nil || !p.hasBreakpoints() || !plan.NeedsProgram(p.Plan)
	})
	if len(needy) == 0 || s.keptAs != "" {
		return
	}
	program := open()
	if program == nil {
		return
	}
	libraries := program.Needed(func(name string) bool { return !code.IsRuntimeName(name) }, fewLibraries)
	var more []*engine.Probe
	for _, p := range needy {
		for _, extension := range plan.ExtendTo(p.Symbol, p.Plan, program, libraries) {
			more = p.appendExtension(more, extension)
		}
	}
	s.armExtensions(more)
}

// appendExtension adds a probe for those sites of an extension that p does not have yet.
func (p *Probe) appendExtension(probes []*engine.Probe, extension plan.Extension) []*engine.Probe {
	if p.ends == nil {
		p.ends = map[place]probe.Role{}
		for _, site := range p.Plan.Sites {
			if site.After != 0 {
				p.ends[place{p.Binary.File.ID, site.Offset}] = probe.Return
			}
		}
	}
	// The latest site at an instruction runs first, so one that forgets a call would hide its return.
	extension.Plan.Sites = slices.DeleteFunc(extension.Plan.Sites, func(site probe.Site) bool {
		at := place{extension.Binary.File.ID, site.Offset}
		role, taken := p.ends[at]
		if taken && (role == probe.Return || role == site.Role) {
			return true
		}
		p.ends[at] = site.Role
		return false
	})
	if len(extension.Plan.Sites) == 0 {
		return probes
	}
	added := &engine.Probe{
		Info: trace.Probe{Name: p.Info.Name}, Audience: p.Audience,
		Plan: extension.Plan, Binary: extension.Binary, Extends: p.Probe,
	}
	if p.Filter.OnReturns() {
		added.Filter = p.Filter
	}
	return append(probes, added)
}

// armExtensions arms what it can. The calls that the rest would have ended stay without a span.
func (s *Session) armExtensions(probes []*engine.Probe) {
	everywhere := slices.DeleteFunc(slices.Clone(probes), func(p *engine.Probe) bool { return !p.Everywhere() })
	for _, share := range [][]*engine.Probe{everywhere, slices.DeleteFunc(probes, (*engine.Probe).Everywhere)} {
		if len(share) == 0 {
			continue
		}
		if _, err := s.engine.Arm(s.life, share, true); err != nil {
			s.Console.Verbosef("cannot probe the callers of %s: %v", share[0].Info.Name, err)
		}
	}
}

// launchedProgram opens what a launch will run. It returns nil for a script.
func (s *Session) launchedProgram(spec launch.Spec) *symbols.Binary {
	name := spec.Argv[0]
	paths := []string{name}
	if search, isSet := spec.Env["PATH"]; isSet && !strings.Contains(name, "/") {
		paths = nil
		for _, folder := range filepath.SplitList(search) {
			paths = append(paths, folder+"/"+name)
		}
	}
	for _, path := range paths {
		if spec.Cwd != "" && strings.Contains(path, "/") && !filepath.IsAbs(path) {
			path = spec.Cwd + "/" + path
		}
		if program, err := s.Library.Open(path, ""); err == nil {
			return program
		}
	}
	return nil
}

// watchReturns has the session look for return points without sites: often at first, when most
// of them turn up, and then ever less often.
func (s *Session) watchReturns() {
	if !slices.ContainsFunc(s.probes, (*Probe).hasOpenEnd) {
		return
	}
	if s.lookSoon == nil {
		s.lookSoon = make(chan struct{}, 1)
		go s.keepLooking(s.lookSoon)
	}
	select {
	case s.lookSoon <- struct{}{}:
	default:
	}
}

func (p *Probe) hasOpenEnd() bool { return p.Symbol != nil && p.Plan.OpenEnd != nil }

func (s *Session) keepLooking(soon <-chan struct{}) {
	const shortest, longest = 2 * time.Millisecond, 250 * time.Millisecond
	for pause := longest; ; pause = min(pause+pause/4, longest) {
		select {
		case <-s.life.Done():
			return
		case <-soon:
			pause = shortest
		case <-time.After(pause):
			s.addWantedPoints()
		}
	}
}

// addWantedPoints leaves any error to the next operation, which can report it.
func (s *Session) addWantedPoints() {
	defer s.lock.hold()()
	if s.life.Err() != nil || s.engine.Err() != nil || s.keptAs != "" ||
		!slices.ContainsFunc(s.probes, (*Probe).hasOpenEnd) {
		return
	}
	if !s.Target.IsRemote() { // a device sends its events unasked
		_ = s.engine.Flush(s.life)
	}
	offsets := map[collect.WantedPoint][]uint64{} // by probe and file
	for _, point := range s.engine.WantedPoints() {
		file := point
		file.Offset = 0
		offsets[file] = append(offsets[file], point.Offset)
	}
	var more []*engine.Probe
	for file, wanted := range offsets {
		p := s.byKey[file.Probe]
		binary := stacks.OpenMapped(s.Library, file.PID, file.Path, uint64(file.Inode))
		if p == nil || !p.hasBreakpoints() || binary == nil {
			continue
		}
		if extension, ok := plan.ExtendAt(p.Plan, binary, wanted); ok {
			more = p.appendExtension(more, extension)
		}
	}
	if len(more) > 0 {
		s.armExtensions(more)
		_ = s.engine.Commit(s.life)
		s.watchReturns()
	}
}

// warnOfUntimed speaks once for a probe.
func (s *Session) warnOfUntimed(untimed []collect.Untimed) {
	var warnings []string
	for _, u := range untimed {
		p := s.byKey[u.Probe]
		if p == nil || p.toldUntimed || p.Filter.OnReturns() {
			continue
		}
		p.toldUntimed = true
		warnings = append(warnings, p.Info.Name+" has no span for "+render.Plural(u.Calls, "call")+", since it "+
			p.Plan.OpenEnd.Why+": such a call is timed at its caller, and some callers are found only as they call")
	}
	s.Console.WarnOfEach(note.Untimed, warnings)
}
