// Package bpf is the keeper's half of the BPF engine. It writes a program for each set
// of probes from validated recipes, and links it to their sites with uprobe_multi. It
// loads no code that it is sent, and needs neither a compiler nor the kernel's BTF.
//
// All that it makes is held by descriptors, so nothing outlives the keeper.
package bpf

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/kernel/procfs"
)

// Tracer is one session's probes. Read and WakeFD may be called from any goroutine, and
// the other methods from one at a time.
type Tracer struct {
	owner
	family *family
	// alone says that only the roots of the family are traced, and narrow that no
	// other process then gets breakpoints.
	alone, narrow bool
	marks         *ebpf.Map // see program.handOver
	pools         []*pool
	programs      int
	// wake is an epoll descriptor that watches the rings.
	wake int

	// mu guards what Read uses.
	mu        sync.Mutex
	sets      map[int]*set
	rings     []*ring
	heldCalls map[holdKind]*heldCalls
	// round is that of the last Read, and the rest is what it has yet to give.
	round  int64
	totals []recipe.Total
	losses []recipe.Loss
	slow   [][]byte
}

// New returns a Tracer with no probes.
func New() (*Tracer, error) {
	const marks = 1 << 12
	family, err := newFamily()
	if err != nil {
		return nil, err
	}
	t := &Tracer{family: family, sets: map[int]*set{}, heldCalls: map[holdKind]*heldCalls{}}
	t.wake, t.err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	t.marks = t.newMap(ebpf.MapSpec{
		Name: "marks", Type: ebpf.LRUHash, KeySize: 2 * wordSize, ValueSize: wordSize, MaxEntries: marks,
	})
	if t.err != nil {
		return nil, errors.Join(t.err, t.Close())
	}
	return t, nil
}

func (t *Tracer) poolFor(room int) (*pool, error) {
	if at := slices.IndexFunc(t.pools, func(p *pool) bool { return p.room >= room }); at >= 0 {
		return t.pools[at], nil
	}
	var made owner
	p := made.newPool(room)
	if made.err == nil {
		t.pools, t.held = append(t.pools, p), append(t.held, made.held...)
	}
	return p, made.err
}

func (t *Tracer) ringFor(kb int) (*ring, error) {
	size := ringSize(kb)
	if at := slices.IndexFunc(t.rings, func(r *ring) bool { return r.size == size }); at >= 0 {
		return t.rings[at], nil
	}
	r, err := newRing(size)
	if err != nil {
		return nil, err
	}
	// A ring is readable as soon as it has a record. Its edges are the wake-ups.
	edges := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET}
	if err := unix.EpollCtl(t.wake, unix.EPOLL_CTL_ADD, r.buffer.FD(), &edges); err != nil {
		return nil, errors.Join(err, r.close())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rings = append(t.rings, r)
	return r, nil
}

// Arm gives a set to the kernel. paths leads to each of its files, which the caller must
// have mapped. It returns the probes whose instructions the kernel cannot probe. If there
// are any, it arms the rest only with partial.
func (t *Tracer) Arm(wanted recipe.Set, paths map[int]string, partial bool) (refused []int, err error) {
	if err := wanted.Validate(elffile.HostArch); err != nil {
		return nil, err
	}
	if t.sets[wanted.ID] != nil {
		return nil, fmt.Errorf("set number %d is not free", wanted.ID)
	}
	s := &set{Set: wanted, tracer: t, paths: paths}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.links, err = s.attach(s.armedSites(), t.processesFor(s))
	if isInstructionError(err) {
		refused = s.refusedProbes()
	}
	for _, probe := range refused {
		s.removed[probe] = true
	}
	switch {
	case len(refused) == s.Probes, len(refused) > 0 && !partial:
		return refused, s.close()
	case len(refused) > 0:
		s.links, err = s.attach(s.armedSites(), t.processesFor(s))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the kernel would not place the probe: %w", err), s.close())
	}
	if err := s.attachTracepoints(); err != nil {
		return nil, errors.Join(err, closeLinks(s.links.all()), s.close())
	}
	s.setMode(modeOn)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sets[s.ID] = s
	return refused, nil
}

// processesFor returns the processes that are to have a set's breakpoints. The keeper is
// always among them, since its mappings make an instruction that cannot be probed fail.
//
// A link for one process stands for the memory of its first thread, so it is of no use
// once that has exited.
func (t *Tracer) processesFor(s *set) []int32 {
	if !t.narrow || slices.ContainsFunc(s.Recipes, func(r recipe.Recipe) bool { return r.Everyone }) {
		return []int32{anyProcess}
	}
	roots, own := t.family.livingRoots(), int32(os.Getpid())
	if slices.ContainsFunc(roots, procfs.IsLeaderless) {
		return []int32{anyProcess}
	}
	return append(slices.DeleteFunc(roots, func(pid int32) bool { return pid == own }), own)
}

// Disarm removes probes, which it is given by set.
func (t *Tracer) Disarm(probes map[int][]int) error {
	var errs []error
	var emptied []*set
	for id, some := range probes {
		s := t.sets[id]
		if s == nil || slices.ContainsFunc(some, func(probe int) bool { return probe < 0 || probe >= s.Probes }) {
			return fmt.Errorf("set %d has no such probes", id)
		}
		for _, probe := range some {
			s.removed[probe] = true
		}
		if slices.Contains(s.removed, false) {
			errs = append(errs, s.relink(t.processesFor(s)), s.detachTracepoints())
		} else {
			emptied = append(emptied, s)
		}
	}
	return errors.Join(append(errs, t.remove(emptied))...)
}

func (t *Tracer) remove(sets []*set) error {
	var all []link.Link
	for _, s := range sets {
		s.setMode(modeOff)
		all = append(all, s.links.all()...)
		for _, t := range s.tracepoints {
			all = append(all, t.link)
		}
	}
	errs := []error{closeLinks(all)}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range sets {
		t.totals = s.appendTotals(t.totals)
		delete(t.sets, s.ID)
		errs = append(errs, s.close())
	}
	return errors.Join(append(errs, t.closeHeldCalls())...)
}

// SetChildren says whether the descendants of followed processes are traced, as they are
// at first. It is for a time when no traced process lives.
func (t *Tracer) SetChildren(children bool) error {
	if t.alone == !children {
		return nil
	}
	t.alone, t.narrow = !children, !children && narrowsToProcess()
	errs := []error{t.family.stopFollowingForks()}
	for _, s := range t.sets {
		errs = append(errs, s.relink(t.processesFor(s)))
	}
	return errors.Join(errs...)
}

// Follow traces a process, and with living, the descendants that it already has.
func (t *Tracer) Follow(pid int32, living bool) error {
	if !t.alone {
		if err := t.family.followForks(); err != nil {
			return err
		}
	}
	if _, err := t.followOne(pid); err != nil {
		return fmt.Errorf("cannot trace process %d: %w", pid, err)
	}
	// The kernel adds what a followed process starts. One that starts between our
	// listing and our following its parent is caught by the next round.
	const maxRounds = 10
	for round, grew := 0, living && !t.alone; grew && round < maxRounds; round++ {
		grew = false
		for _, member := range procfs.Family(pid) {
			added, err := t.followOne(member.PID)
			if err != nil && !errors.Is(err, unix.ESRCH) {
				return fmt.Errorf("cannot trace process %d: %w", member.PID, err)
			}
			grew = grew || added
		}
	}
	return nil
}

func (t *Tracer) followOne(pid int32) (added bool, err error) {
	added, err = t.family.addRoot(pid)
	if !added || !t.narrow {
		return added, err
	}
	for _, s := range t.sets {
		if err := s.extendTo(pid); err != nil {
			return true, err
		}
	}
	return true, nil
}

// extendTo gives a new root the set's breakpoints, unless it has them.
func (s *set) extendTo(pid int32) error {
	if s.links[anyProcess] != nil || pid == int32(os.Getpid()) {
		return nil
	}
	wanted := s.tracer.processesFor(s)
	if slices.Contains(wanted, anyProcess) {
		return s.relink(wanted)
	}
	made, err := s.attach(s.armedSites(), []int32{pid})
	if err != nil {
		return err
	}
	s.links[pid] = append(s.links[pid], made[pid]...)
	for linked, some := range s.links {
		if !slices.Contains(wanted, linked) { // it has ended, and nothing need wait for its links
			delete(s.links, linked)
			go func() { _ = closeLinks(some) }()
		}
	}
	return nil
}

// RecordAll has the Quiet sites send records from now on.
func (t *Tracer) RecordAll() {
	for _, s := range t.sets {
		s.control.word(recordsAllAt).Store(1)
	}
}

// Tallies returns the tallies of each set.
func (t *Tracer) Tallies() map[int]recipe.Tallies {
	all := map[int]recipe.Tallies{}
	for id, s := range t.sets {
		var tallies recipe.Tallies
		for probe := range s.Probes {
			tallies = tallies.Append(s.tally(probe))
		}
		all[id] = tallies
	}
	return all
}

// Sites lists the armed sites.
func (t *Tracer) Sites() (sites []recipe.Site) {
	for _, s := range t.sets {
		for _, index := range s.armedSites() {
			sites = append(sites, s.Sites[index])
		}
	}
	return sites
}

// Close removes all probes. Nothing may use the Tracer meanwhile, or afterwards.
func (t *Tracer) Close() error {
	var sets []*set
	for _, s := range t.sets {
		sets = append(sets, s)
	}
	errs := []error{t.remove(sets), t.family.close(), t.close(), unix.Close(t.wake)}
	for _, r := range t.rings {
		errs = append(errs, r.close())
	}
	return errors.Join(errs...)
}
