package causes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/trace"
)

const ms = 1_000_000

// scene is a profile that a test writes, thread by thread.
type scene struct {
	trace.Profile
	addresses map[string]uint64
	stacks    map[string]*trace.Stack
}

type actor struct {
	*trace.Timeline
	scene *scene
	now   int64
	calls []trace.Interval
}

func newScene() *scene {
	return &scene{Profile: trace.Profile{Period: ms}, addresses: map[string]uint64{}, stacks: map[string]*trace.Stack{}}
}

func (s *scene) thread(tid int32, name string) *actor {
	line := &trace.Timeline{Thread: trace.Thread{PID: 1, TID: tid, Comm: name}, Traced: true}
	s.Timelines = append(s.Timelines, line)
	return &actor{Timeline: line, scene: s, now: ms}
}

// at takes frames such as "inner:3 outer:9", and the kernel's functions.
func (s *scene) at(frames string, kernel ...string) *trace.Place {
	if s.stacks[frames] == nil {
		s.stacks[frames] = &trace.Stack{}
		for _, frame := range strings.Fields(frames) {
			if s.addresses[frame] == 0 {
				s.addresses[frame] = uint64(len(s.addresses) + 1)
			}
			name, line, _ := strings.Cut(frame, ":")
			entry := &trace.StackEntry{Function: name, File: "/game", Source: "a.c:" + line, Address: s.addresses[frame]}
			s.stacks[frames].Frames = append(s.stacks[frames].Frames, entry)
		}
	}
	stack := s.stacks[frames]
	return &trace.Place{Spot: stack.Frames[0].Address, Stack: stack, Kernel: kernel}
}

func (a *actor) spend(state trace.ThreadState, ns int64, at *trace.Place, culprit *actor) {
	s := trace.Stretch{Interval: trace.Interval{From: a.now, To: a.now + ns}, State: state, At: at}
	if culprit != nil {
		s.Culprit = &culprit.Thread
	}
	a.Stretches, a.now = append(a.Stretches, s), a.now+ns
}

func (a *actor) run(ns int64, at *trace.Place) {
	for time := a.now; time < a.now+ns; time += ms {
		a.Samples = append(a.Samples, trace.Sample{Time: time, At: at})
	}
	a.spend(trace.Running, ns, nil, nil)
}

func (a *actor) call(body func()) {
	from := a.now
	body()
	a.calls = append(a.calls, trace.Interval{From: from, To: a.now})
}

func (a *actor) asCalls() Calls { return &Stalls{Thread: a.Thread, Times: a.calls} }

func (a *actor) whole() []Cause {
	return Of(&a.scene.Profile, a.Thread, trace.Interval{From: ms, To: a.now})
}

func spell(list []Cause) string {
	var parts []string
	for _, c := range list {
		parts = append(parts, fmt.Sprintf("%s/%s %s %g", c.State, c.Reason, c.Where(), float64(c.Weight())/ms))
	}
	return strings.Join(parts, "; ")
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCausesAddUpToAnyInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene()
		a := s.thread(1, "a")
		places := []*trace.Place{nil, s.at("f:1"), s.at("g:2 f:3", "do_syscall_64"), s.at("f:1", "irq_exit_rcu"), {Spot: 1}}
		for range rapid.IntRange(0, 30).Draw(t, "stretches") {
			ns, at := rapid.Int64Range(1, 5*ms).Draw(t, "ns"), rapid.SampledFrom(places).Draw(t, "at")
			switch state := trace.ThreadState(rapid.IntRange(0, 5).Draw(t, "state")); state {
			case trace.Running:
				a.run(ns, at)
			case 5:
				a.now += ns
			default:
				a.spend(state, ns, at, nil)
			}
		}
		interval := func(name string) trace.Interval {
			from := rapid.Int64Range(0, a.now).Draw(t, name)
			return trace.Interval{From: from, To: rapid.Int64Range(from, a.now+ms).Draw(t, name)}
		}
		for kind := range trace.OverQuota + 1 {
			s.AddLapse(trace.Lapse{Kind: kind, Owner: int32(kind / trace.OverQuota)}, interval("lapse"))
		}
		during, sum := interval("during"), int64(0)
		for _, c := range Of(&s.Profile, a.Thread, during) {
			sum += c.NS
		}
		if sum != during.Length() {
			t.Fatalf("%d of %d", sum, during.Length())
		}
	})
}

func TestWhatEveryCallSpendsIsNoCause(t *testing.T) {
	s := newScene()
	a := s.thread(1, "game")
	for i := range 20 {
		a.call(func() {
			a.run(2*ms, s.at("draw:1 frame:2"))
			a.spend(trace.Blocked, 100*ms, s.at("vsync:3 frame:4", "drm_ioctl"), nil)
			if i == 7 {
				a.run(50*ms, s.at("shape:5 frame:6"))
				a.run(10*ms, s.at("shape:7 frame:6"))
			}
		})
	}
	e := Explain(&s.Profile, a.asCalls(), 0)
	expect(t, spell(e.Causes), "running/code shape (a.c:5) 60; blocked/gpu vsync (a.c:3) 0; running/code draw (a.c:1) 0")
	expect(t, fmt.Sprint(e.Calls, len(e.Slow), e.Slow[0].Index, e.Typical/ms, e.Rows()[0].Calls), "20 1 7 102 1")

	a.calls = a.calls[:7]
	e = Explain(&s.Profile, a.asCalls(), 0)
	expect(t, fmt.Sprint(e.Over, len(e.Slow), spell(e.Causes)),
		"0 0blocked/gpu vsync (a.c:3) 700; running/code draw (a.c:1) 14")
	expect(t, spell(Explain(&s.Profile, a.asCalls(), 200*ms).Causes), "")
}

func TestAChainOfWaitsIsFollowedToItsEnd(t *testing.T) {
	s := newScene()
	game, loader, decoder := s.thread(1, "game"), s.thread(2, "loader"), s.thread(3, "decoder")
	game.spend(trace.Blocked, 40*ms, s.at("lookup:1", "futex_wait"), loader)
	loader.spend(trace.Blocked, 39*ms, s.at("load:2", "anon_pipe_read"), decoder)
	loader.run(ms, s.at("load:3"))
	decoder.run(39*ms, s.at("decode:4"))
	expect(t, fmt.Sprint(game.whole()[0].Chain()),
		"[{39000000 loader (tid 2) waited on a pipe in load (a.c:2), and then woke it 1} "+
			"{39000000 decoder (tid 3) was running decode (a.c:4), and then woke it 2}]")
}

func TestNobodyIsBlamedForASleepADiskOrAQuota(t *testing.T) {
	s := newScene()
	a, other := s.thread(1, "a"), s.thread(2, "other")
	a.spend(trace.Blocked, 9*ms, s.at("f:1", "do_nanosleep"), other)
	a.spend(trace.Blocked, 8*ms, s.at("f:2", "io_schedule", "ext4_sync_file"), other)
	s.AddLapse(trace.Lapse{Kind: trace.OverQuota, Owner: 1}, trace.Interval{From: a.now, To: a.now + 7*ms})
	a.spend(trace.Preempted, 7*ms, s.at("f:3"), other)
	a.spend(trace.Woken, 6*ms, s.at("f:4"), other)
	list := a.whole()
	expect(t, spell(list), "blocked/sleep f (a.c:1) 9; blocked/disk f (a.c:2) 8; runnable/throttled f (a.c:3) 7; "+
		"runnable/woken f (a.c:4) 6")
	if i := slices.IndexFunc(list, func(c Cause) bool { return c.Culprit != nil }); i != 3 {
		t.Errorf("cause %d has a culprit", i)
	}
}

func TestTimeThatWasTakenOrLostIsBlamedOnNoLine(t *testing.T) {
	s := newScene()
	a := s.thread(1, "a")
	a.run(3*ms, s.at("f:1"))
	a.run(ms, s.at("f:1", "net_rx_action", "irq_exit_rcu"))
	s.AddLapse(trace.Lapse{Kind: trace.Stolen}, trace.Interval{From: a.now, To: a.now + 20*ms})
	a.spend(trace.Running, 20*ms, nil, nil)
	a.now += 9 * ms
	list := a.whole()
	expect(t, spell(list), "running/interrupt  21; unknown/unknown  9; running/code f (a.c:1) 3")
	if doubts := Doubts(list); len(doubts) != 1 || doubts[0].Code != UnknownTime {
		t.Errorf("the doubts are %v", doubts)
	}
	if doubts := Doubts(list[2:]); len(doubts) != 1 || doubts[0].Code != FewSamples {
		t.Errorf("the doubts are %v", doubts)
	}
}

func TestAWaitWithoutAStackGetsOnlyWhatItsSpotsOthersShare(t *testing.T) {
	s := newScene()
	a := s.thread(1, "a")
	first, second := s.at("nap:1 vsync:2 main:3", "do_nanosleep"), s.at("nap:1 retry:4 main:5", "do_nanosleep")
	top := &trace.Stack{Frames: second.Stack.Frames[:2], Truncated: true}
	a.spend(trace.Blocked, ms, first, nil)
	a.spend(trace.Blocked, 2*ms, second, nil)
	a.spend(trace.Blocked, 4*ms, &trace.Place{Spot: first.Spot}, nil)
	a.spend(trace.Blocked, 8*ms, &trace.Place{Spot: first.Spot, Stack: top}, nil)
	var got []string
	for _, c := range a.whole() {
		got = append(got, fmt.Sprint(c.NS/ms, c.Functions(), c.Truncated, " ", c.Reason))
	}
	expect(t, strings.Join(got, "; "),
		"10 [nap retry main] false sleep; 4 [nap] true sleep; 1 [nap vsync main] false sleep")
}

func TestStallsRunFromOneIdleWaitToTheNext(t *testing.T) {
	s := newScene()
	server, timer := s.thread(1, "server"), s.thread(2, "timer")
	for i := range 10 {
		server.spend(trace.Blocked, 5*ms, s.at("poll:1 main:2", "ep_poll"), nil)
		server.spend(trace.Woken, ms, nil, nil)
		server.run(ms, s.at("handle:3 main:4"))
		switch i {
		case 3: // longer than all its idling together
			server.spend(trace.Blocked, 900*ms, s.at("read:5 query:6 handle:7 main:4", "sock_recvmsg"), nil)
		case 6:
			server.now += 500 * ms // lost
		}
		// It is woken late, and waits now with a time limit and now without.
		timer.spend(trace.Blocked, 50*ms, s.at(fmt.Sprintf("tick:%d", 8+i%3/2), "futex_wait"), nil)
		timer.spend(trace.Woken, 30*ms, nil, nil)
		timer.run(ms/10, s.at("tick:10"))
	}
	all := StallsOf(&s.Profile, trace.Interval{To: server.now})
	if len(all) != 1 || all[0].Len() != 9 || !all[0].Unfinished {
		t.Fatalf("the stalls are %+v", all)
	}
	e := ExplainStalls(&s.Profile, all, 0)
	expect(t, fmt.Sprint(len(e.Slow), e.Slow[0].Length()/ms, e.Typical/ms), "1 902 2")
	expect(t, spell(e.Causes[:1]), "blocked/socket read (a.c:5) 900")
	expect(t, fmt.Sprint(e.ToTime()[0].Function), "handle")
}

func TestSlowerCoresAreMentioned(t *testing.T) {
	s := newScene()
	a := s.thread(1, "a")
	s.AddSpeed(0, trace.Speed{MHz: 2000, Capacity: 1024})
	s.AddSpeed(1, trace.Speed{MHz: 900, Capacity: 400})
	for i := range 10 {
		a.call(func() { a.run(int64(20+i/9*40)*ms, s.at("f:1")) })
	}
	a.Stretches[9].CPU = 1
	expect(t, fmt.Sprint(CoresOf(&s.Profile, a.Thread, a.calls[9])), "[{1 60000000 400 900}]")
	notes := Explain(&s.Profile, a.asCalls(), 0).Notes()
	if len(notes) != 2 || !strings.Contains(notes[0].Text, "400, against 1024") || notes[1].Code != SlowerCores {
		t.Errorf("the notes are %v", notes)
	}
}

func TestTimeThatIsSpreadThinlyIsPutUnderItsCaller(t *testing.T) {
	s := newScene()
	a := s.thread(1, "a")
	for i := range 40 {
		a.run(ms, s.at(fmt.Sprintf("leaf%d:1 layout:2 frame:3", i)))
	}
	a.calls = []trace.Interval{{From: ms, To: a.now}}
	under, ns, isSpread := Explain(&s.Profile, a.asCalls(), 0).Spread()
	expect(t, fmt.Sprint(under.Function, ns/ms, isSpread), "layout40 true")
}

func TestASystemCallIsShownOnlyIfItHadARealPart(t *testing.T) {
	for spin, want := range map[int64]string{ms: "{read 5000000} true", 40 * ms: "{read 5000000} false"} {
		s := newScene()
		a := s.thread(1, "a")
		a.run(spin, s.at("f:1"))
		a.spend(trace.Blocked, 5*ms, s.at("f:2", "pipe_read", "ksys_read", "do_syscall_64"), nil)
		a.spend(trace.Woken, 90*ms, nil, nil)
		expect(t, fmt.Sprint(syscallAmong(a.whole())), want)
	}
}

func TestEachSystemCallHasItsOwnRow(t *testing.T) {
	s := newScene()
	a := s.thread(1, "a")
	mapping := s.at("mmap:1 f:2", "vm_mmap_pgoff", "do_syscall_64")
	mapping.Stack.Frames[0].File = "/lib/libc.so.6"
	a.run(30*ms, mapping)
	a.run(20*ms, s.at("f:3", "unmap_region", "__x64_sys_munmap", "do_syscall_64"))
	var rows []string
	for _, row := range RowsOf(a.whole()) {
		rows = append(rows, fmt.Sprint(row.Where(), " ", row.doing(), " ", row.Total/ms))
	}
	const want = "f (a.c:2) ran in a system call of mmap 30; f (a.c:3) ran in the system call munmap 20"
	expect(t, strings.Join(rows, "; "), want)
}

func TestAShellThatWaitsForItsChildDoesNotStall(t *testing.T) {
	s := newScene()
	shell := s.thread(1, "sh")
	for range 10 {
		shell.spend(trace.Blocked, 5*ms, s.at("substitute:1 main:2", "pipe_read"), nil)
		shell.run(ms, s.at("main:3"))
	}
	shell.spend(trace.Blocked, 9000*ms, s.at("await:4 run:5 main:6", "do_wait", "__do_sys_wait4"), nil)
	if e := ExplainStalls(&s.Profile, StallsOf(&s.Profile, trace.Interval{To: shell.now}), 0); len(e.Slow) > 0 {
		t.Errorf("its stalls are %s", spell(e.Causes))
	}
}

func TestASteadyLineDoesNotHideAnExtraOneInItsFunction(t *testing.T) {
	s := newScene()
	a, gpu, loader, saver := s.thread(1, "a"), s.thread(2, "gpu"), s.thread(3, "loader"), s.thread(4, "saver")
	for i := range 20 {
		a.call(func() {
			a.run(10*ms, s.at("frame:1"))
			a.spend(trace.Blocked, 30*ms, s.at("frame:2", "futex_wait"), gpu)
			if i == 7 {
				a.run(3*ms, s.at("frame:3"))
				a.spend(trace.Blocked, 8*ms, s.at("frame:4", "futex_wait"), loader)
				a.spend(trace.Blocked, 5*ms, s.at("frame:5", "futex_wait"), saver)
			}
		})
	}
	e := Explain(&s.Profile, a.asCalls(), 50*ms)
	for _, list := range [][]Cause{e.Causes, e.CausesOf(e.Slow[0])} {
		expect(t, spell(list), "blocked/futex frame (a.c:4) 13; running/code frame (a.c:3) 3")
		expect(t, list[0].Culprit.Thread.Comm, "loader")
	}
	var rows []string
	for _, row := range e.Rows() {
		rows = append(rows, fmt.Sprint(row.Where(), " ", row.Total/ms, " ", row.Calls))
	}
	expect(t, strings.Join(rows, "; "), "frame (a.c:4) 8 1; frame (a.c:5) 5 1; frame (a.c:3) 3 1")
}

func TestACulpritIsBlamedForWhatItDoesNotUsuallyDo(t *testing.T) {
	s := newScene()
	a, painter, decoder := s.thread(1, "a"), s.thread(2, "painter"), s.thread(3, "decoder")
	for i := range 20 {
		from := a.now
		decoder.run(30*ms, s.at("decode:1"))
		if i%10 == 7 {
			decoder.run(6*ms, s.at("resize:2"))
		}
		painter.spend(trace.Blocked, decoder.now-from, s.at("fetch:3", "pipe_read"), decoder)
		painter.run(40*ms, s.at("paint:4"))
		a.call(func() { a.spend(trace.Blocked, painter.now-from, s.at("frame:5", "futex_wait"), painter) })
		decoder.now = a.now
	}
	e := Explain(&s.Profile, a.asCalls(), 72*ms)
	expect(t, spell(e.Causes[0].Culprit.Causes()), "blocked/pipe fetch (a.c:3) 12; running/code paint (a.c:4) 0")
	expect(t, fmt.Sprint(e.CausesOf(e.Slow[0])[0].Chain()),
		"[{6000000 painter (tid 2) waited on a pipe in fetch (a.c:3), and then woke it 1} "+
			"{6000000 decoder (tid 3) was running resize (a.c:2), and then woke it 2}]")
}
