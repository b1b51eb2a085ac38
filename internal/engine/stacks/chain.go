package stacks

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
	"weak"

	"probesh/internal/trace"
)

// link is a place at one address of a process. There is one link for each such pair.
type link struct {
	*place
	address uint64
	number  uint32 // tells it from every other link
	// whole is its entry, once a Chain has needed that.
	whole atomic.Pointer[trace.StackEntry]
	// id is its number in the Builder whose turn it was when it was last stored.
	id   trace.FrameID
	turn uint64
	// isGuess marks code that is in no file and has no name. It may be no code at all.
	isGuess bool
}

type linkKey struct {
	place   *place
	address uint64
}

// Chain is a stack that has no names yet.
type Chain struct {
	links     []*link
	truncated bool
}

func (l *link) named() trace.StackEntry {
	entry := l.entry()
	entry.Address = l.address
	return entry
}

// stored is the Builder that stacks go to.
type stored struct {
	// builder is weak so that a trace that has been dropped can be freed.
	builder weak.Pointer[trace.Builder]
	turn    uint64          // how many builders there have been
	ids     []trace.FrameID // reused
}

// StoreIn returns the number that a builder has for the stack that was unwound
// last. A stack that it has been given before costs no allocation. It does no I/O:
// names are looked up when the builder finishes.
func (u *Unwinder) StoreIn(builder *trace.Builder) trace.StackID {
	s := &u.stored
	if s.builder.Value() != builder {
		s.builder = weak.Make(builder)
		s.turn++
		u.forgetExcess()
	}
	s.ids = s.ids[:0]
	for _, l := range u.chain.links {
		if l.turn != s.turn {
			l.id, l.turn = builder.DeferFrame(l.named), s.turn
		}
		s.ids = append(s.ids, l.id)
	}
	return builder.StackOf(s.ids, u.chain.truncated)
}

// sharedChains remembers the chains that Shared has returned, up to so many links in all.
type sharedChains struct {
	byKey map[string]*Chain
	links int
	key   []byte // reused
}

const maxSharedLinks = 1 << 22

// Shared returns the stack that was unwound last, to be kept. Equal stacks nearly always
// get the same pointer, at no allocation.
func (u *Unwinder) Shared() *Chain {
	s := &u.shared
	s.key = s.key[:0]
	for _, l := range u.chain.links {
		s.key = binary.LittleEndian.AppendUint32(s.key, l.number)
	}
	if u.chain.truncated {
		s.key = append(s.key, 0)
	}
	shared := s.byKey[string(s.key)]
	if shared == nil {
		if s.byKey == nil || s.links > maxSharedLinks || len(u.links) > maxSharedLinks/16 {
			s.byKey, s.links = map[string]*Chain{}, 0
			u.forgetExcess()
		}
		shared = &Chain{slices.Clone(u.chain.links), u.chain.truncated}
		s.byKey[string(s.key)] = shared
		s.links += len(shared.links)
	}
	return shared
}

// Forget lets go of all that it knows by address. What it knows of files stays.
func (u *Unwinder) Forget() {
	u.shared = sharedChains{}
	u.forgetAddresses()
}

// Named looks up the chain's names, which may read files. It is safe for concurrent use.
// Chains share the frames that they have in common.
func (c *Chain) Named() trace.Stack {
	stack := trace.Stack{Frames: make([]*trace.StackEntry, len(c.links)), Truncated: c.truncated}
	for i, l := range c.links {
		if l.whole.Load() == nil {
			l.whole.CompareAndSwap(nil, new(l.named()))
		}
		stack.Frames[i] = l.whole.Load()
	}
	return stack
}
