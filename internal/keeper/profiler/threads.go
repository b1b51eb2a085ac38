package profiler

import (
	"maps"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/perf"
	"probesh/internal/kernel/procfs"
)

// threads is what is known of the machine's threads, as of the record at hand.
type threads struct {
	byID map[int32]*thread
	// family has the traced processes. It may have more than the shell takes for traced.
	family map[int32]bool
	// localIDs gives the id here of each thread of the initial pid namespace. It is nil in that one.
	localIDs map[int32]int32
	// held are the threads whose stacks have yet to be sent, and stackless the traced ones
	// that wait and have none.
	held      []*thread
	stackless map[*thread]bool
	senders   map[sending]bool
	// These are the times of the last looks for threads that have ended, and for bystanders that wait.
	sweptAt, bystandersAt int64
}

type thread struct {
	pid, tid int32
	// pausedAt is when it left its CPU, or 0 if it has been woken since, or that is not known.
	pausedAt int64
	// registers are those that it last left a CPU with, and top is the top of its stack then.
	// That is emptied once a whole stack has been sent.
	registers record.Registers
	top       []byte
	// stack is where it is while it has no CPU, until that has been sent.
	stack   *stackCopy
	samples int
	endedAt int64
	// hasHadProgram says that a sample has shown it not to be one of the kernel's own.
	hasHadProgram bool
}

func newThreads() threads {
	t := threads{
		byID: map[int32]*thread{}, family: map[int32]bool{}, stackless: map[*thread]bool{}, senders: map[sending]bool{},
	}
	if !procfs.InInitialPIDNamespace() {
		t.localIDs = map[int32]int32{}
	}
	return t
}

func (t *threads) thread(pid, tid int32) *thread {
	found := t.byID[tid]
	if found == nil {
		found = &thread{tid: tid}
		t.byID[tid] = found
	}
	found.pid = pid
	return found
}

func (t *threads) learnID(global, local int32) {
	if t.localIDs != nil && local > 0 {
		t.localIDs[global] = local
	}
}

func (r *recording) isTraced(t *thread) bool { return r.everywhere || r.family[t.pid] }

// follow traces some processes. Those that were already running may have threads in the middle of a wait.
func (r *recording) follow(pids []int32, wereRunning bool) {
	r.quotas.lookSoon()
	for _, pid := range pids {
		r.family[pid] = true
		if !wereRunning || r.period == 0 {
			continue
		}
		for _, tid := range procfs.ThreadIDs(pid) {
			r.stackless[r.thread(pid, tid)] = true
		}
	}
}

// lose tells the shell that the threads' states are not known for a time.
func (r *recording) lose(from, to int64, count int32) {
	r.out.add(&record.Record{Kind: record.Lost, Time: from, Value: uint64(to), Other: count})
	for _, t := range r.byID {
		t.stack, t.pausedAt = nil, 0
	}
}

func (r *recording) takeTask(c *cursor) {
	const pidAt, parentAt, tidAt = perf.HeaderSize, perf.HeaderSize + 4, perf.HeaderSize + 8
	id := func(at int) int32 { return int32(le.Uint32(c.record[at:])) }
	pid, tid := id(pidAt), id(tidAt)
	if tid <= 0 {
		return
	}
	if le.Uint32(c.record) == unix.PERF_RECORD_EXIT {
		r.thread(pid, tid).endedAt = c.time
		r.out.add(&record.Record{Kind: record.Death, Time: c.time, CPU: c.cpu, TID: tid})
		return
	}
	delete(r.stackless, r.byID[tid])
	r.byID[tid] = &thread{pid: pid, tid: tid}
	if pid == tid && r.family[id(parentAt)] {
		r.family[pid] = true
	}
	r.out.add(&record.Record{Kind: record.Birth, Time: c.time, CPU: c.cpu, TID: tid})
}

// forgetEnded looks, now and then, for threads and processes that are gone.
func (r *recording) forgetEnded(now int64) {
	const grace = int64(time.Second)
	if now-r.sweptAt < grace {
		return
	}
	r.sweptAt = now
	maps.DeleteFunc(r.byID, func(_ int32, t *thread) bool { return t.endedAt != 0 && now-t.endedAt > grace })
	maps.DeleteFunc(r.localIDs, func(_, local int32) bool { return r.byID[local] == nil })
	maps.DeleteFunc(r.senders, func(s sending, _ bool) bool { return r.byID[s.to] == nil || r.byID[s.from] == nil })
	maps.DeleteFunc(r.family, func(pid int32, _ bool) bool { return unix.Kill(int(pid), 0) == unix.ESRCH })
}
