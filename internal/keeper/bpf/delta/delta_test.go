package delta_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/keeper/bpf/delta"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// inRing returns a thread's record as the ring has it, ending with a stack.
func inRing(thread uint64, stack []byte) []byte {
	var data []byte
	for _, word := range []uint64{uint64(recipe.HeaderSize + len(stack)), 1234, thread} {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return append(data, stack...)
}

func TestRecordsArriveAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sender, receiver delta.Images
		memory := make([]byte, 4096)
		for range 30 {
			for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(memory)-1), 0, 40).Draw(t, "changes") {
				memory[at]++
			}
			if rapid.IntRange(0, 9).Draw(t, "restart") == 0 {
				sender = delta.Images{}
			}
			thread := rapid.SampledFrom([]uint64{1, 2, 65}).Draw(t, "thread")
			sent := inRing(thread, memory[recipe.WordSize*rapid.IntRange(0, 512).Draw(t, "depth"):])
			packed := sender.Pack(nil, sent)
			if len(packed) > len(sent)+delta.Growth || recipe.RingSpan(binary.LittleEndian.Uint32(packed)) != len(packed) {
				t.Fatalf("%d bytes became %d", len(sent), len(packed))
			}
			if got, ok := receiver.Unpack(packed); !ok || !bytes.Equal(got, sent[recipe.RingHeaderSize:]) {
				t.Fatalf("a record of %d bytes has changed on the way", len(sent))
			}
		}
	})
}

func TestAnUnchangedStackIsNotSentAgain(t *testing.T) {
	var sender delta.Images
	stack := bytes.Repeat([]byte("a stack that is long"), 400)
	sender.Pack(nil, slices.Concat(inRing(1, stack), inRing(2, make([]byte, 8000))))
	if packed := sender.Pack(nil, inRing(1, stack[80:])); len(packed) > 200 {
		t.Errorf("it took %d bytes", len(packed))
	}
}

func FuzzUnpack(f *testing.F) {
	first := new(delta.Images).Pack(nil, inRing(1, make([]byte, 2000)))
	f.Add(first)
	f.Fuzz(func(t *testing.T, data []byte) {
		var receiver delta.Images
		receiver.Unpack(first)
		data = slices.Concat(data, make([]byte, max(0, recipe.RingHeaderSize-len(data))))
		if record, _ := receiver.Unpack(data); len(record) > max(len(data), len(first)) {
			t.Errorf("%d bytes made a record of %d", len(data), len(record))
		}
	})
}
