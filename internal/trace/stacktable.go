package trace

import (
	"encoding/binary"
	"unsafe"
)

// FrameID numbers a frame within one Builder.
type FrameID uint32

// stackTable is the part of a Builder that keeps each frame and each stack once.
type stackTable struct {
	frames   []*StackEntry // by FrameID
	frameIDs map[string]FrameID
	stackIDs map[string]StackID
	deferred []deferredFrame

	// These are reused.
	key []byte
	ids []FrameID
}

type deferredFrame struct {
	id       FrameID
	describe func() StackEntry
}

// What the tables take for each item beside its own fields: a map's slot, a list's, and the slack of both.
const (
	slotBytes = 80
	// deferredTextBytes stands for names that are not known yet.
	deferredTextBytes = 256
)

// Frame returns the number of a frame, the same each time, and keeps a copy of it.
func (b *Builder) Frame(e *StackEntry) FrameID {
	t := &b.stackTable
	t.key = appendFrameKey(t.key[:0], e)
	id, seen := t.frameIDs[string(t.key)]
	if !seen {
		id = b.addFrame(*e, 2*len(t.key)+len(e.Inlined)*int(unsafe.Sizeof(Inlined{})))
		t.frameIDs[string(t.key)] = id
	}
	return id
}

// DeferFrame returns the number of a new frame, which Finish will get from describe.
// That leaves slow work, such as naming it, until no events wait for it.
func (b *Builder) DeferFrame(describe func() StackEntry) FrameID {
	id := b.addFrame(StackEntry{}, deferredTextBytes)
	b.stackTable.deferred = append(b.stackTable.deferred, deferredFrame{id, describe})
	return id
}

func (b *Builder) addFrame(e StackEntry, textBytes int) FrameID {
	t := &b.stackTable
	t.frames = append(t.frames, &e)
	b.tableBytes += int64(unsafe.Sizeof(e)) + slotBytes + int64(textBytes)
	return FrameID(len(t.frames) - 1)
}

func appendFrameKey(key []byte, e *StackEntry) []byte {
	add := func(texts ...string) {
		for _, text := range texts {
			key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
		}
	}
	for _, number := range [...]uint64{e.Address, e.Offset, e.Start, uint64(e.Code)} {
		key = binary.AppendUvarint(key, number)
	}
	add(e.Function, e.File, e.Source)
	for _, inlined := range e.Inlined {
		add(inlined.Function, inlined.Source)
	}
	return key
}

// StackOf returns the number of the stack with these frames, the same each time. One
// that it has been given before costs no allocation. A whole one without frames is number 0: none.
func (b *Builder) StackOf(frames []FrameID, truncated bool) StackID {
	if len(frames) == 0 && !truncated {
		return 0
	}
	t := &b.stackTable
	t.key = t.key[:0]
	for _, id := range frames {
		t.key = binary.LittleEndian.AppendUint32(t.key, uint32(id))
	}
	if truncated {
		t.key = append(t.key, 0)
	}
	if id, seen := t.stackIDs[string(t.key)]; seen {
		return id
	}
	stack := Stack{Frames: make([]*StackEntry, len(frames)), Truncated: truncated}
	for i, id := range frames {
		stack.Frames[i] = t.frames[id]
	}
	b.store.stacks = append(b.store.stacks, stack)
	id := StackID(len(b.store.stacks))
	t.stackIDs[string(t.key)] = id
	b.tableBytes += int64(unsafe.Sizeof(stack)) + slotBytes + int64(len(t.key)+len(frames)*int(unsafe.Sizeof(&stack)))
	return id
}

// Stack is StackOf for frames that have no numbers yet.
func (b *Builder) Stack(s Stack) StackID {
	t := &b.stackTable
	t.ids = t.ids[:0]
	for _, frame := range s.Frames {
		t.ids = append(t.ids, b.Frame(frame))
	}
	return b.StackOf(t.ids, s.Truncated)
}

func (t *stackTable) describeDeferred() {
	for _, frame := range t.deferred {
		*t.frames[frame.id] = frame.describe()
	}
}
