package causes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"probesh/internal/trace"
)

// site is what a trace.Place means.
type site struct {
	program
	kernel *kernelStack
	// running and blocked are the reasons of a thread that is here in those states.
	running, blocked Reason
	withoutProgram   *site
}

// program is what a user's stack means.
type program struct {
	lines     []trace.Line
	truncated bool
	chain     string // the functions' names
	// route is the lines of all the functions. It tells sites with one chain apart.
	route string
	own   string // the source of the user's own line
}

type kernelStack struct {
	names   []string
	key     string
	running Reason
}

// sites works each place out once.
type sites struct {
	nowhere  *site
	byPlace  map[*trace.Place]*site
	programs map[*trace.Stack]program
	kernels  map[string]*kernelStack
	alike    map[[2]string]*site
}

func newSites() *sites {
	s := &sites{
		byPlace: map[*trace.Place]*site{}, programs: map[*trace.Stack]program{nil: {}},
		kernels: map[string]*kernelStack{}, alike: map[[2]string]*site{},
	}
	s.nowhere = s.siteWith(program{}, s.kernelOf(nil))
	s.byPlace[nil] = s.nowhere
	return s
}

func (s *sites) siteOf(place *trace.Place) *site {
	found := s.byPlace[place]
	if found == nil {
		found = s.siteWith(s.programOf(place.Stack), s.kernelOf(place.Kernel))
		s.byPlace[place] = found
	}
	return found
}

func (s *sites) siteWith(p program, kernel *kernelStack) *site {
	key := [2]string{p.route, kernel.key}
	found := s.alike[key]
	if found == nil {
		found = &site{program: p, kernel: kernel, running: kernel.running, blocked: waitReason(kernel.names, p.lines)}
		if len(p.lines) > 0 && p.lines[0].Function == trace.ProbeFrame {
			found.running = Interrupt
		}
		s.alike[key] = found
		found.withoutProgram = s.siteWith(program{}, kernel)
	}
	return found
}

func (s *sites) programOf(stack *trace.Stack) program {
	p, known := s.programs[stack]
	if known {
		return p
	}
	p.lines, p.truncated = stack.Lines(), stack.Truncated
	var chain, route strings.Builder
	for _, line := range p.lines {
		chain.WriteString(line.Function)
		chain.WriteByte(0)
		route.WriteString(line.Source)
		route.WriteByte(0)
	}
	p.chain, p.own = chain.String(), trace.OwnLineOf(p.lines).Source
	p.route = p.chain + route.String()
	s.programs[stack] = p
	return p
}

func (s *sites) kernelOf(names []string) *kernelStack {
	key := strings.Join(names, "\x00")
	found := s.kernels[key]
	if found == nil {
		found = &kernelStack{names, key, runningReason(names)}
		s.kernels[key] = found
	}
	return found
}

func compareSites(a, b *site) int {
	return cmp.Or(cmp.Compare(a.route, b.route), cmp.Compare(a.kernel.key, b.kernel.key))
}

// inOrder lists a map's sites in an order that is the same in every run.
func inOrder[T any](bySite map[*site]T) []*site {
	return slices.SortedFunc(maps.Keys(bySite), compareSites)
}
