package stacks

import (
	"encoding/binary"
	"slices"
	"weak"

	"probesh/internal/trace"
)

// link is a place at one address of a process. There is one link for each such
// pair, so that the numbers of a stack's links tell it from every other stack.
type link struct {
	*place
	address uint64
	number  uint32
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

func (c chain) appendKey(key []byte) []byte {
	for _, l := range c.links {
		key = binary.LittleEndian.AppendUint32(key, l.number)
	}
	if c.truncated {
		key = append(key, 0)
	}
	return key
}

func (c chain) named() trace.Stack {
	stack := trace.Stack{Frames: make([]trace.StackEntry, len(c.links)), Truncated: c.truncated}
	for i, l := range c.links {
		stack.Frames[i] = l.entry()
		stack.Frames[i].Address = l.address
	}
	return stack
}

// stored remembers the stacks that one Builder has been given.
type stored struct {
	// builder is weak so that a trace that has been dropped can be freed.
	builder weak.Pointer[trace.Builder]
	ids     map[string]trace.StackID
	key     []byte // reused
}

// StoreIn returns the number that a builder has for the stack that was unwound
// last. A stack that it has been given before costs no allocation. It does no I/O:
// names are looked up when the builder finishes.
func (u *Unwinder) StoreIn(builder *trace.Builder) trace.StackID {
	s := &u.stored
	if s.builder.Value() != builder {
		s.builder, s.ids = weak.Make(builder), map[string]trace.StackID{}
		if len(u.links) > maxLinks {
			u.forgetAddresses()
		}
	}
	s.key = u.chain.appendKey(s.key[:0])
	id, known := s.ids[string(s.key)]
	if !known {
		own := chain{slices.Clone(u.chain.links), u.chain.truncated}
		id = builder.DeferStack(len(own.links), own.named)
		s.ids[string(s.key)] = id
	}
	return id
}
