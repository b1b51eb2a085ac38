package profiler

import (
	"time"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/cgroup"
)

// quotas watches the cgroups that limit the traced processes' CPU time. The scheduler shows a
// thread that is held back like one that is preempted. Only the cgroup's own count tells them apart.
type quotas struct {
	mount    cgroup.Mount
	hasMount bool
	watched  map[cgroup.Quota]*quota
	polledAt int64
	// A process may change its cgroup at any time, though mostly as it starts. So the time
	// between two looks begins short, and grows.
	lookedAt, between int64
}

type quota struct {
	throttled time.Duration
	pids      []int32
}

const firstLook, longestBetweenLooks = int64(10 * time.Millisecond), int64(time.Second)

func newQuotas() quotas {
	mount, found := cgroup.FindMount()
	return quotas{mount: mount, hasMount: found, between: longestBetweenLooks}
}

func (q *quotas) lookSoon() { q.lookedAt, q.between = 0, firstLook }

func (q *quotas) isEager() bool { return q.hasMount && q.between < 10*firstLook }

// poll tells of each throttling that has ended since the last call.
func (q *quotas) poll(now int64, family map[int32]bool, out *output) {
	const leastBetweenPolls = int64(5 * time.Millisecond)
	if !q.hasMount || now-q.polledAt < leastBetweenPolls {
		return
	}
	for limit, known := range q.watched {
		total := limit.Throttled()
		if more := min(total-known.throttled, limit.Period); more > 0 {
			// It may have ended at any time since the last poll, and several may have.
			from := q.polledAt - int64(more)
			for _, pid := range known.pids {
				out.add(&record.Record{Kind: record.OverQuota, TID: pid, Time: now, Value: uint64(from)})
			}
		}
		known.throttled = total
	}
	q.polledAt = now
	if now-q.lookedAt >= q.between {
		q.look(family)
		q.lookedAt, q.between = now, min(q.between*3/2, longestBetweenLooks)
	}
}

// look finds the quotas that bind the processes now.
func (q *quotas) look(family map[int32]bool) {
	watched, over := map[cgroup.Quota]*quota{}, map[string][]cgroup.Quota{}
	for pid := range family {
		folder, found := q.mount.FolderOf(pid)
		if !found {
			continue
		}
		if _, known := over[folder]; !known {
			over[folder] = q.mount.QuotasOver(folder)
		}
		for _, limit := range over[folder] {
			switch earlier := q.watched[limit]; {
			case watched[limit] != nil:
			case earlier != nil:
				watched[limit] = &quota{throttled: earlier.throttled}
			default:
				watched[limit] = &quota{throttled: limit.Throttled()}
			}
			watched[limit].pids = append(watched[limit].pids, pid)
		}
	}
	q.watched = watched
}
