package stacks

import (
	"weak"

	"probesh/internal/trace"
)

// link is a place at one address of a process. There is one link for each such pair.
type link struct {
	*place
	address uint64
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

// chain is a stack that has no names yet.
type chain struct {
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
		if len(u.links) > maxLinks {
			u.forgetAddresses()
		}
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
