package trace

import "slices"

// store is what a Builder has gathered. A Trace and its frames share one.
type store struct {
	rows     columns
	values   arena
	probes   []Probe
	threads  []Thread
	stacks   []Stack // StackID n is stacks[n-1]
	gaps     []Gap   // by From, once finished
	restarts []Restart
	judge    func(ProbeID) Verdict

	bytes int64 // about how much memory it took when it was finished

	// profile is what was recorded with the rows. history adds that of earlier windows; see Follower.
	profile, history *Profile
	// arch is the Origin's, which says what the numbers of system calls mean.
	arch string

	groups  []*group // in the order that their names were added
	groupOf []*group // by ProbeID
	byName  map[string]*group
	// taskOf numbers each thread's Flow, by ThreadID.
	taskOf []uint32

	indexed  bool
	allSpans []pair
	nesting  []nest     // parallels allSpans
	flows    [][]uint32 // the rows of each Flow, by its number

	seam seam
}

// group is the probes that share a name.
type group struct {
	name           string
	number         int // its place in store.groups
	latest         ProbeID
	calls, returns int
	listed         int // how many of its probes are
	// unrecorded is the calls that were only counted, and have no rows.
	unrecorded int

	// These are worked out on first need.
	rows    []uint32
	spans   []pair
	verdict Verdict
}

func (g *group) events() int { return g.calls + g.returns }

func (g *group) fired() bool { return g.events() > 0 || g.unrecorded > 0 }

func (g *group) count(kind Kind) {
	if kind == Return {
		g.returns++
	} else {
		g.calls++
	}
}

// eventsOf returns a group's events. A group that has them all needs no list.
func (s *store) eventsOf(g *group) Events {
	if !s.indexed && g.events() < s.rows.len {
		s.index()
	}
	return Events{store: s, rows: g.rows, n: g.events()}
}

// index lists the events of every group in one pass, so that asking about each
// of many probes costs no more than asking about one.
func (s *store) index() {
	s.indexed = true
	free := make([]uint32, s.rows.len)
	for _, each := range s.groups {
		each.rows, free = free[:0:each.events()], free[each.events():]
	}
	for i := range s.rows.len {
		owner := s.groupOf[s.rows.source(i).probe()]
		owner.rows = append(owner.rows, uint32(i))
	}
}

// flowOf returns the number of a row's Flow.
func (s *store) flowOf(row uint32) uint32 { return s.taskOf[s.rows.thread(int(row))] }

func (s *store) groupAt(row uint32) *group { return s.groupOf[s.rows.source(int(row)).probe()] }

func (s *store) frameAt(row uint32) int64 {
	k, i := s.rows.locate(int(row))
	return optional(k.frame, i)
}

// flowAt lists the rows of the Flow that has a row, and says where among them it is.
func (s *store) flowAt(row uint32) (rows []uint32, at int) {
	if s.flows == nil {
		s.flows = make([][]uint32, slices.Max(s.taskOf)+1)
		for i := range uint32(s.rows.len) {
			flow := s.flowOf(i)
			s.flows[flow] = append(s.flows[flow], i)
		}
	}
	rows = s.flows[s.flowOf(row)]
	at, _ = slices.BinarySearch(rows, row)
	return rows, at
}

func (s *store) event(i int) Event {
	r := s.rows.row(i)
	e := Event{
		Index:  i,
		Time:   r.time,
		Probe:  &s.probes[r.source.probe()],
		Kind:   r.source.kind(),
		Thread: s.threads[r.thread],
		CPU:    r.cpu,
		Args:   s.values.get(nil, r.values),
	}
	e.Callee = e.Probe.Callee
	if e.Probe.Indirect && e.Kind != Return && len(e.Args) > len(e.Probe.Labels) {
		e.Callee = e.Args[len(e.Probe.Labels)].String()
	}
	if e.Kind == Return && len(e.Args) > 0 {
		e.Retval, e.Args = e.Args[0], e.Args[1:]
	}
	e.Args = e.Args[:min(len(e.Args), len(e.Labels()))]
	if r.stack != 0 {
		e.Stack = &s.stacks[r.stack-1]
	}
	return e
}
