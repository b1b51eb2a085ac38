package bpf

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"probesh/internal/keeper/bpf/recipe"
)

// heldCalls is the entries that some probes' programs hold; see recipe.Hold. The keeper looks
// through them now and then, to tell the shell of the calls that are slow and have not returned.
type heldCalls struct {
	owner
	holdKind
	entries *ebpf.Map
	// keys and values are room for a batch. values is a slice of arrays of bytes.
	keys   []heldKey
	values reflect.Value
	// told has the time of each entry that the shell has a copy of.
	told     map[heldKey]int64
	lookedAt int64
}

// holdKind is what probes must have in common to share a heldCalls.
type holdKind struct {
	room int
	over int64
}

func kindOf(hold recipe.Hold) holdKind { return holdKind{hold.Room, hold.Over} }

// heldKey begins with the process.
type heldKey [memoKeySize / wordSize]uint64

// makeHeldCalls makes those that a set needs and no earlier one has.
func (t *Tracer) makeHeldCalls(s *set) error {
	const mostEntries, budget, batch = 1 << 14, 16 << 20, 64
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range s.Recipes {
		kind := kindOf(s.Recipes[i].Hold)
		if s.Recipes[i].Hold.Step == recipe.NoHold || t.heldCalls[kind] != nil {
			continue
		}
		h := &heldCalls{holdKind: kind, keys: make([]heldKey, batch)}
		h.values = reflect.MakeSlice(reflect.SliceOf(reflect.ArrayOf(kind.room, reflect.TypeFor[byte]())), batch, batch)
		h.entries = h.newMap(ebpf.MapSpec{
			Name: "held", Type: ebpf.Hash, KeySize: memoKeySize, ValueSize: uint32(kind.room),
			MaxEntries: uint32(min(mostEntries, budget/kind.room)),
		})
		if h.err != nil {
			return h.err
		}
		t.heldCalls[kind] = h
	}
	return nil
}

// closeHeldCalls closes those that no set uses. The caller holds the lock.
func (t *Tracer) closeHeldCalls() (err error) {
	used := map[holdKind]bool{}
	for _, s := range t.sets {
		for i := range s.Recipes {
			used[kindOf(s.Recipes[i].Hold)] = true
		}
	}
	for kind, h := range t.heldCalls {
		if !used[kind] {
			err = errors.Join(err, h.close())
			delete(t.heldCalls, kind)
		}
	}
	return err
}

// appendSlow adds a copy of each entry that has become slow, laid out as in a ring buffer.
func (h *heldCalls) appendSlow(copies [][]byte, now int64) [][]byte {
	// A program may have judged a call a moment ago, and be about to let go of it.
	const interval, margin = int64(100 * time.Millisecond), int64(10 * time.Millisecond)
	if now-h.lookedAt < interval {
		return copies
	}
	told := map[heldKey]int64{}
	for key, record := range h.all {
		began := int64(binary.LittleEndian.Uint64(record[recipe.TimeAt:]))
		if now-began-margin < h.over || record[recipe.AbandonedAt] != 0 {
			continue
		}
		pid, tid := int(key[0]), int(recipe.Origin(recipe.Word(record, recipe.OriginAt)).Thread())
		isNumbered := tid < recipe.Unnumbered
		if isNumbered && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			_ = h.entries.Delete(key) // which fails only if it has gone
			continue
		}
		told[key] = began
		if h.told[key] != began && (!isNumbered || !errors.Is(unix.Tgkill(pid, tid, 0), unix.ESRCH)) {
			size := min(binary.LittleEndian.Uint32(record[recipe.HeldSizeAt:]), uint32(h.room))
			framed := binary.LittleEndian.AppendUint64(make([]byte, 0, recipe.RingSpan(size)), uint64(size))
			copies = append(copies, append(framed, record[:size]...)[:cap(framed)])
		}
	}
	h.told, h.lookedAt = told, now
	h.makeRoom()
	return copies
}

// makeRoom lets go of the oldest entries, if slow ones fill half of the map. Most of so many
// are calls that will never return, such as those of goroutines that have panicked.
func (h *heldCalls) makeRoom() {
	excess := len(h.told) - int(h.entries.MaxEntries())/2
	if excess <= 0 {
		return
	}
	byAge := func(a, b heldKey) int { return cmp.Compare(h.told[a], h.told[b]) }
	for _, key := range slices.SortedFunc(maps.Keys(h.told), byAge)[:excess] {
		_ = h.entries.Delete(key) // which fails only if it has gone
	}
}

// all yields each entry. The kernel copies a batch under its locks, so none is half written.
func (h *heldCalls) all(yield func(heldKey, []byte) bool) {
	var cursor ebpf.MapBatchCursor
	for more := true; more; {
		n, err := h.entries.BatchLookup(&cursor, h.keys, h.values.Interface(), nil)
		more = err == nil
		for i := range n {
			if !yield(h.keys[i], h.values.Index(i).Bytes()) {
				return
			}
		}
	}
}
