package bystack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"probesh/internal/trace"
)

// recording builds a trace of an allocator, one event after another.
type recording struct {
	*trace.Builder
	malloc, realloc, free trace.ProbeID
	time                  int64
}

func newRecording() *recording {
	r := &recording{Builder: trace.NewBuilder()}
	r.malloc = r.AddProbe(trace.Probe{Name: "malloc", Labels: []string{"size"}, Returns: true})
	r.realloc = r.AddProbe(trace.Probe{Name: "realloc", Labels: []string{"frees", "size"}, Returns: true})
	r.free = r.AddProbe(trace.Probe{Name: "free", Labels: []string{"frees"}})
	return r
}

func (r *recording) add(pid, tid int32, probe trace.ProbeID, kind trace.Kind, numbers ...uint64) {
	r.time += 10
	record := trace.Record{Time: r.time, Probe: probe, Kind: kind, Thread: r.Thread(trace.Thread{PID: pid, TID: tid})}
	for _, n := range numbers {
		record.Values = append(record.Values, trace.UintValue(n))
	}
	r.Append(&record)
}

func (r *recording) allocate(pid, tid int32, size uint64) {
	const address = 0xa0 // the same block, again and again
	r.add(pid, tid, r.malloc, trace.Entry, size)
	r.add(pid, tid, r.malloc, trace.Return, address)
}

func (r *recording) finish() *trace.Trace { return r.Finish(trace.Window{End: r.time}, nil) }

func checkSum(t *testing.T, sums []*Sum, count, amount uint64) {
	t.Helper()
	if len(sums) != 1 {
		t.Fatalf("got %d sums, want 1", len(sums))
	}
	if got, want := fmt.Sprint(sums[0].Count, sums[0].Amount), fmt.Sprint(count, amount); got != want {
		t.Errorf("the count and the amount are %s, want %s", got, want)
	}
}

func TestAnotherThreadTakesTheAddressDuringARealloc(t *testing.T) {
	r := newRecording()
	r.allocate(1, 1, 1)
	r.add(1, 1, r.realloc, trace.Entry, 0xa0, 200)
	r.allocate(1, 2, 30)
	r.add(1, 1, r.realloc, trace.Return, 0xb0)
	checkSum(t, Unfreed(r.finish(), UsualLabels).Sums, 2, 230)
}

func TestEachProcessHasItsOwnHeap(t *testing.T) {
	r := newRecording()
	r.allocate(1, 1, 1)
	r.allocate(2, 2, 20)
	r.add(3, 3, r.free, trace.Entry, 0xa0)
	checkSum(t, Unfreed(r.finish(), UsualLabels).Sums, 2, 21)
}

func TestRecursionUnderOneStackIsTimedOnce(t *testing.T) {
	r := newRecording()
	r.add(1, 1, r.malloc, trace.Entry, 1)
	r.allocate(1, 1, 1)
	r.add(1, 1, r.malloc, trace.Return, 0xa0)
	checkSum(t, Calls(r.finish(), trace.All()), 2, 30)
}

func TestAnAllocationWithoutAResultIsCounted(t *testing.T) {
	r := newRecording()
	r.add(1, 1, r.realloc, trace.Entry, 0, 5) // none of its calls has a result
	r.allocate(2, 2, 1)
	r.add(2, 2, r.malloc, trace.Entry, 7) // it may be under way
	if got := fmt.Sprint(Unfreed(r.finish(), UsualLabels).Unknown); got != "map[realloc:1]" {
		t.Errorf("got %s", got)
	}
}

func TestRegionsAgreeWithAMapOfPages(t *testing.T) {
	const page = 4096
	random, m := rand.New(rand.NewPCG(1, 1)), newMemory()
	var owners [40]int
	for step := 1; step < 2000; step++ {
		first, pages, owner := uint64(random.IntN(32)), uint64(1+random.IntN(8)), step*random.IntN(2)
		if owner != 0 {
			m.addRegion(region{block{size: pages * page, entry: owner}, first * page})
		} else {
			m.unmap(first*page, pages*page-1)
		}
		copy(owners[first:], slices.Repeat([]int{owner}, int(pages)))
		var got [len(owners)]int
		for _, r := range m.regions {
			for at := r.start; at < r.end(); at += page {
				got[at/page] += r.entry
			}
		}
		if got != owners {
			t.Fatalf("after step %d, the pages are %v, not %v", step, got, owners)
		}
	}
}
