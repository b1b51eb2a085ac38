package ring

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

var layout = Layout{PageSize: 4096, CommitOffset: 8, DataOffset: 16}

type record struct {
	time int64
	data []byte
}

// pageWriter writes records as the kernel does.
type pageWriter struct {
	start, now int64
	data       []byte
	records    []record
}

func (w *pageWriter) words(kind uint32, delta int64, more ...uint32) {
	w.data = binary.LittleEndian.AppendUint32(w.data, kind|uint32(delta)<<typeBits)
	for _, word := range more {
		w.data = binary.LittleEndian.AppendUint32(w.data, word)
	}
}

func (w *pageWriter) advance(delta int64, absolute bool) int64 {
	const small = 1<<deltaBits - 1
	switch w.now += delta; {
	case absolute:
		low := w.now & (1<<absoluteBits - 1)
		w.words(typeAbsolute, low&small, uint32(low>>deltaBits))
	case delta > small:
		w.words(typeExtend, delta&small, uint32(delta>>deltaBits))
	default:
		return delta
	}
	return 0
}

func (w *pageWriter) record(delta int64, data []byte) {
	if words := len(data) / 4; words < typePadding {
		w.words(uint32(words), delta)
	} else {
		w.words(typeLong, delta, uint32(len(data)+4))
	}
	w.data, w.records = append(w.data, data...), append(w.records, record{w.now, data})
}

func (w *pageWriter) page(flags uint64) []byte {
	page := bytes.Repeat([]byte{0xee}, layout.PageSize) // what follows the commit is stale
	binary.LittleEndian.PutUint64(page, uint64(w.start))
	binary.LittleEndian.PutUint64(page[layout.CommitOffset:], uint64(len(w.data))|flags)
	copy(page[layout.DataOffset:], w.data)
	return page
}

func drawPage(t *rapid.T) *pageWriter {
	nearTheWrap := rapid.Int64Range(2<<absoluteBits-1<<41, 2<<absoluteBits)
	start := rapid.OneOf(rapid.Int64Range(0, 1<<50), nearTheWrap).Draw(t, "start")
	w := &pageWriter{start: start, now: start}
	for range rapid.IntRange(0, 12).Draw(t, "records") {
		delta := rapid.OneOf(rapid.Int64Range(0, 1000), rapid.Int64Range(1<<deltaBits-2, 1<<40)).Draw(t, "delta")
		delta = w.advance(delta, rapid.IntRange(0, 4).Draw(t, "absolute") == 0)
		size := 4 * rapid.IntRange(1, 70).Draw(t, "words")
		if delta > 0 && rapid.IntRange(0, 4).Draw(t, "discarded") == 0 {
			w.words(typePadding, delta, uint32(size))
			w.data = append(w.data, make([]byte, size-4)...)
		} else {
			w.record(delta, rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "data"))
		}
	}
	return w
}

func TestPagesDecodeToWhatWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawPage(t)
		if rapid.Bool().Draw(t, "ends in padding") {
			w.words(typePadding, 0, 0xdeadbeef)
		}
		// The kernel adds the flags to a signed word, which fills its upper half.
		flags := rapid.SampledFrom([]uint64{0, flagLost, flagLost | 1<<30, 0xffffffff<<32 | flagLost}).Draw(t, "flags")
		page := w.page(flags)
		if layout.FollowsLoss(page) != (flags != 0) || layout.Time(page) != w.start {
			t.Fatalf("the header is misread")
		}
		cursor := layout.Open(page)
		for i, want := range w.records {
			if !cursor.Next() || cursor.Time != want.time || !bytes.Equal(cursor.Record, want.data) {
				t.Fatalf("record %d is at %d with %x, want %+v (%v)", i, cursor.Time, cursor.Record, want, cursor.Err())
			}
		}
		if cursor.Next() || cursor.Err() != nil {
			t.Fatalf("after the last record: %x, %v", cursor.Record, cursor.Err())
		}
	})
}

func TestACutRecordIsDamage(t *testing.T) {
	w := &pageWriter{}
	w.record(1, make([]byte, 200))
	for cut := 1; cut < len(w.data); cut++ {
		cursor := layout.Open((&pageWriter{data: w.data[:cut]}).page(0))
		if cursor.Next() || !errors.Is(cursor.Err(), ErrDamaged) {
			t.Fatalf("cut at %d: %v", cut, cursor.Err())
		}
	}
}

func FuzzCursor(f *testing.F) {
	w := &pageWriter{}
	w.record(w.advance(1<<30, false), make([]byte, 8))
	w.record(w.advance(5, true), make([]byte, 120))
	f.Add(w.page(0)[:200])
	f.Fuzz(func(t *testing.T, page []byte) {
		total := 0
		for cursor := layout.Open(page); cursor.Next(); {
			if total += 4 + len(cursor.Record); total > len(page) {
				t.Fatal("the records are longer than their page")
			}
		}
	})
}
