package perf

import (
	"testing"

	"golang.org/x/sys/unix"
)

var withStacks = Event{PerfEventAttr: unix.PerfEventAttr{
	Sample_type: SampleFields | unix.PERF_SAMPLE_CALLCHAIN | unix.PERF_SAMPLE_STACK_USER, Sample_regs_user: 0b101,
}}

func sampleRecord() (record []byte) {
	const header, raw = unix.PERF_RECORD_SAMPLE, 4 | 0xabcd<<32
	for _, word := range []uint64{header, 7 | 8<<32, 99, 1, 0xffff, raw, unix.PERF_SAMPLE_REGS_ABI_64, 1, 2, 16, 3, 4, 8} {
		record = le.AppendUint64(record, word)
	}
	return record
}

func TestASampleIsReadOnlyIfItIsWhole(t *testing.T) {
	record := sampleRecord()
	var s Sample
	if !s.Parse(record, &withStacks) || s.PID != 7 || s.TID != 8 || s.Time != 99 || TimeOf(record) != 99 ||
		len(s.Callchain) != 8 || le.Uint32(s.Raw) != 0xabcd || len(s.Registers) != 16 || len(s.Stack) != 8 || s.IsCut {
		t.Errorf("got %+v", s)
	}
	for size := range record {
		if s.Parse(record[:size], &withStacks) {
			t.Errorf("its first %d bytes were taken for a sample", size)
		}
	}
}

func FuzzSample(f *testing.F) {
	f.Add(sampleRecord())
	f.Fuzz(func(t *testing.T, record []byte) {
		var s Sample
		TimeOf(record)
		if s.Parse(record, &withStacks) && len(s.Callchain)+len(s.Raw)+len(s.Stack) > len(record) {
			t.Errorf("%d bytes gave %+v", len(record), s)
		}
	})
}
