package tracefile

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unsafe"

	"probesh/internal/trace"
)

// profileTables numbers what a profile's stretches and samples point to. Number 0 is nil.
type profileTables struct {
	stacks                   []trace.Stack
	kernels, places, threads listEncoder

	stackNumbers  map[*trace.Stack]int
	kernelNumbers map[string]int
	placeNumbers  map[*trace.Place]int
	threadNumbers map[*trace.Thread]int
}

func encodeProfile(e *encoder, t *trace.Trace) {
	p := t.OwnProfile()
	e.flags(p != nil)
	if p == nil {
		return
	}
	tables := profileTables{
		stackNumbers: map[*trace.Stack]int{nil: 0}, kernelNumbers: map[string]int{},
		placeNumbers: map[*trace.Place]int{}, threadNumbers: map[*trace.Thread]int{},
	}
	var timelines listEncoder
	for _, line := range p.Timelines {
		tables.encodeTimeline(timelines.next(), line)
	}
	e.int(p.Period)
	e.uint(p.Lost)
	encodeStacks(e, tables.stacks)
	for _, list := range []*listEncoder{&tables.kernels, &tables.places, &tables.threads, &timelines} {
		list.appendTo(e)
	}
	encodeLapses(e, p)
	encodeSpeeds(e, p)
}

func (t *profileTables) encodeTimeline(e *encoder, line *trace.Timeline) {
	e.count(t.thread(&line.Thread))
	e.flags(line.Traced)
	e.count(len(line.Stretches))
	var time int64
	for _, s := range line.Stretches {
		s.Interval = s.Clip(trace.Interval{From: time, To: math.MaxInt64})
		e.uint(uint64(s.From - time))
		e.uint(uint64(s.Length()))
		e.uint(uint64(s.State))
		e.uint(uint64(s.CPU))
		e.count(t.place(s.At))
		e.count(t.thread(s.Culprit))
		time = s.To
	}
	e.count(len(line.Samples))
	time = 0
	for _, s := range line.Samples {
		e.uint(uint64(s.Time - time))
		e.count(t.place(s.At))
		e.count(int(s.Halvings))
		time = s.Time
	}
}

func (t *profileTables) thread(thread *trace.Thread) int {
	if thread == nil {
		return 0
	}
	return 1 + numberIn(&t.threads, t.threadNumbers, thread, func(e *encoder) {
		e.int(int64(thread.PID))
		e.int(int64(thread.TID))
		e.strings(thread.Comm)
		e.uint(thread.Task)
		e.uint(thread.Goroutine)
	})
}

func (t *profileTables) place(place *trace.Place) int {
	if place == nil {
		return 0
	}
	return 1 + numberIn(&t.places, t.placeNumbers, place, func(e *encoder) {
		if _, seen := t.stackNumbers[place.Stack]; !seen {
			t.stacks = append(t.stacks, *place.Stack)
			t.stackNumbers[place.Stack] = len(t.stacks)
		}
		e.uint(place.Spot)
		e.count(t.stackNumbers[place.Stack])
		e.count(numberIn(&t.kernels, t.kernelNumbers, strings.Join(place.Kernel, "\x00"),
			func(e *encoder) { e.stringList(place.Kernel) }))
	})
}

func encodeLapses(e *encoder, p *trace.Profile) {
	inOrder := func(a, b trace.Lapse) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Owner, b.Owner)) }
	e.count(len(p.Lapses))
	for _, lapse := range slices.SortedFunc(maps.Keys(p.Lapses), inOrder) {
		e.uint(uint64(lapse.Kind))
		e.int(int64(lapse.Owner))
		e.count(len(p.Lapses[lapse]))
		var time int64
		for _, during := range p.Lapses[lapse] {
			e.uint(uint64(during.From - time))
			e.uint(uint64(during.Length()))
			time = during.To
		}
	}
}

func encodeSpeeds(e *encoder, p *trace.Profile) {
	var list listEncoder
	for _, cpu := range slices.Sorted(maps.Keys(p.Speeds)) {
		for _, speed := range p.Speeds[cpu] {
			item := list.about(int(cpu))
			item.int(speed.Time)
			item.count(int(speed.MHz))
			item.count(int(speed.Capacity))
		}
	}
	list.appendTo(e)
}

func decodeProfile(d *decoder) {
	var present bool
	if d.flags(&present); !present {
		return
	}
	p := &trace.Profile{Period: max(0, d.int()), Lost: d.uint()}
	places := decodePlaces(d)
	threads := []*trace.Thread{nil}
	for range d.listOf(int64(unsafe.Sizeof(trace.Thread{}))) {
		threads = append(threads, &trace.Thread{
			PID: int32(d.int()), TID: int32(d.int()), Comm: d.string(), Task: d.uint(), Goroutine: d.uint(),
		})
	}
	for range d.listOf(int64(unsafe.Sizeof(trace.Timeline{}))) {
		p.Timelines = append(p.Timelines, decodeTimeline(d, places, threads))
	}
	for range d.list() {
		lapse := trace.Lapse{Kind: trace.LapseKind(d.below(int(trace.Unfollowed) + 1)), Owner: int32(d.int())}
		_, isRepeated := p.Lapses[lapse]
		d.failed = d.failed || isRepeated
		var during trace.Interval
		for range d.list() {
			during = d.intervalAfter(during.To)
			p.AddLapse(lapse, during)
		}
	}
	for range d.list() {
		cpu, time := uint16(d.below(math.MaxUint16+1)), d.int()
		p.AddSpeed(cpu, trace.Speed{Time: time, MHz: int32(d.below(math.MaxInt32)), Capacity: int32(d.below(math.MaxInt32))})
	}
	d.builder.SetProfile(func() *trace.Profile { return p })
}

func decodePlaces(d *decoder) []*trace.Place {
	stacks := []*trace.Stack{nil}
	keepFrame := func(frame *trace.StackEntry) *trace.StackEntry {
		d.builder.Charge(int64(unsafe.Sizeof(*frame)))
		return frame
	}
	decodeStacks(d, keepFrame, func(frames []*trace.StackEntry, truncated bool) {
		stacks = append(stacks, &trace.Stack{Frames: slices.Clone(frames), Truncated: truncated})
		d.builder.Charge(itemSize + int64(len(frames))*int64(unsafe.Sizeof(&trace.StackEntry{})))
	})
	var kernels [][]string
	for range d.list() {
		kernels = append(kernels, d.stringList())
	}
	places := []*trace.Place{nil}
	for range d.listOf(int64(unsafe.Sizeof(trace.Place{}))) {
		places = append(places, &trace.Place{Spot: d.uint(), Stack: *pick(d, stacks), Kernel: *pick(d, kernels)})
	}
	return places
}

func decodeTimeline(d *decoder, places []*trace.Place, threads []*trace.Thread) *trace.Timeline {
	line := &trace.Timeline{}
	if thread := *pick(d, threads); thread != nil {
		line.Thread = *thread
	}
	d.flags(&line.Traced)
	var s trace.Stretch
	for range d.builtList() {
		s.Interval, s.State = d.intervalAfter(s.To), trace.ThreadState(d.below(int(trace.Halted)+1))
		s.CPU, s.At, s.Culprit = uint16(d.below(math.MaxUint16+1)), *pick(d, places), *pick(d, threads)
		line.Stretches = append(line.Stretches, s)
		d.builder.Charge(trace.StretchBytes)
	}
	var time int64
	for range d.builtList() {
		time = d.timeAfter(time)
		line.Samples = append(line.Samples, trace.Sample{Time: time, At: *pick(d, places), Halvings: uint8(d.below(16))})
		d.builder.Charge(trace.SampleBytes)
	}
	return line
}

// timeAfter reads how much later than a time another is.
func (d *decoder) timeAfter(time int64) int64 { return time + int64(d.below(math.MaxInt64-int(time))) }

func (d *decoder) intervalAfter(time int64) trace.Interval {
	from := d.timeAfter(time)
	return trace.Interval{From: from, To: d.timeAfter(from)}
}
