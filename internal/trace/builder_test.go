package trace

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"probesh/internal/trace/stats"
)

func TestEventsComeBackWholeAndInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []Value{
		{}, IntValue(math.MinInt64), UintValue(math.MaxUint64), PointerValue(1),
		FloatValue(-0.5), BoolValue(true), StringValue("a\xff"),
	}
	b := NewBuilder()
	b.AddProbe(Probe{Name: "f"})
	var want []Record
	for i := range 3 * chunkRows {
		r := Record{Time: int64(i / 2), Thread: b.Thread(Thread{TID: int32(i % 5)}), CPU: uint16(i)}
		if random.IntN(50) == 0 {
			r.Time -= random.Int64N(2 * chunkRows)
		}
		if i%1000 == 7 {
			r.Frame, r.Values = uint64(i), values[i%len(values):]
			r.Stack = b.Stack(Stack{Frames: []*StackEntry{{Address: uint64(i % 3)}}})
		}
		b.Append(&r)
		want = append(want, r)
	}
	slices.SortStableFunc(want, func(a, b Record) int { return cmp.Compare(a.Time, b.Time) })
	trace := b.Finish(Window{}, nil)
	for r := range trace.Records() {
		got := *r
		got.Values = append([]Value(nil), r.Values...)
		if !reflect.DeepEqual(got, want[0]) {
			t.Fatalf("got %+v, want %+v", got, want[0])
		}
		want = want[1:]
	}
	if tables := trace.Tables(); len(want) != 0 || len(tables.Threads) != 5 || len(tables.Stacks) != 3 {
		t.Errorf("%d events are missing; %d threads, want 5; %d stacks, want 3",
			len(want), len(tables.Threads), len(tables.Stacks))
	}
}

func TestVerdictsAreAskedForOnlyWhenSilent(t *testing.T) {
	b := NewBuilder()
	b.Append(&Record{Probe: b.AddProbe(Probe{Name: "busy"}), Thread: b.Thread(Thread{})})
	silent := b.AddProbe(Probe{Name: "silent"})
	gone := b.AddProbe(Probe{Name: "gone"})
	b.Unlist(gone)
	var asked []ProbeID
	trace := b.Finish(Window{}, func(id ProbeID) Verdict {
		asked = append(asked, id)
		return Verdict{Code: Replaced}
	})
	for _, each := range []*Trace{trace, Join([]*Trace{trace})} {
		got := fmt.Sprintln(each.Names(), each.Verdict("busy").Code, each.Verdict("silent").Code,
			each.Verdict("gone").Code, each.Verdict("other").Code)
		if want := "[busy silent] fired replaced replaced unknown\n"; got != want {
			t.Errorf("got %swant %s", got, want)
		}
	}
	if want := []ProbeID{silent, gone}; !slices.Equal(asked, want) {
		t.Errorf("asked about %v, want %v", asked, want)
	}
}

// percentiles does what latency does, for so many calls with a return value.
func percentiles(calls int) *Trace {
	b := NewBuilder()
	r := Record{Probe: b.AddProbe(Probe{Name: "f"}), Thread: b.Thread(Thread{}), Frame: 1}
	retval, random := []Value{IntValue(1000)}, rand.NewPCG(1, 2)
	for range calls {
		r.Time, r.Kind, r.Values = r.Time+100, Entry, nil
		b.Append(&r)
		r.Time, r.Kind, r.Values = r.Time+int64(random.Uint64()%4096), Return, retval
		b.Append(&r)
	}
	trace := b.Finish(Window{}, nil)
	spans := trace.Spans(Named("f"))
	durations := make([]int64, spans.Len())
	for i := range durations {
		durations[i] = spans.Duration(i)
	}
	stats.OfInts(durations)
	return trace
}

func TestAnEventTakesUnder60Bytes(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	trace := percentiles(250_000)
	runtime.ReadMemStats(&after)
	// All that was allocated bounds the peak, whenever the collector runs.
	if each := (after.TotalAlloc - before.TotalAlloc) / uint64(trace.Len()); each >= 60 {
		t.Errorf("an event took %d bytes", each)
	}
}

func BenchmarkEventsToPercentiles(b *testing.B) {
	for _, calls := range []int{2e6, 20e6} {
		b.Run(fmt.Sprint(2*calls), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				percentiles(calls)
			}
		})
	}
}
