package schema

import (
	"cmp"
	"fmt"
	"strconv"

	"probesh/internal/probe"
)

// The kernel's own type for strings copies each whole into one page, before any filter.
// What does not fit makes it warn or, in older kernels, write past the page. So a string
// is copied as an array of fixed size, and its end is found when the record is decoded.
//
// That takes the kernel 10 µs for each KiB, whatever the string's length. These are the
// sizes unless the user asks for another: for text that ends at a NUL, and for text
// that has a length.
const usualBytes, usualCountedBytes = 1024, 256

// precedingWords of memory are copied from before a string that ends at a NUL. They help
// to tell an empty one from a failed read, which also gives zeros.
const precedingWords = 2

// isCopied says whether a fetch is of a string in memory.
func isCopied(fetch probe.Fetch) bool {
	return fetch.Type.Kind == probe.String && fetch.Value != nil && fetch.Value.Op == probe.OpLoad
}

// strings copies the strings among fetches, which share the room that the other fields
// leave, or half of a record that also has a stack.
func (r *row) strings(spec *Spec, fetches []probe.Fetch, values []Value) {
	const kernelWords = 4 // its own fields, and SiteField
	room := eventWords - kernelWords - r.words
	if spec.Plan.Stack != probe.NoStack {
		room = min(room, eventWords/2)
	}
	remaining := 0
	for _, fetch := range fetches {
		if isCopied(fetch) {
			remaining++
		}
	}
	for i, fetch := range fetches {
		if !isCopied(fetch) {
			continue
		}
		before := r.words
		r.copyString(fetch, i, &values[i], room/remaining, spec.StringBytes)
		room, remaining = room-(r.words-before), remaining-1
	}
}

// copyString uses at most so many words, for a string of at most wanted bytes.
func (r *row) copyString(fetch probe.Fetch, index int, value *Value, words, wanted int) {
	at := func(offset int) *probe.Operand { return fetch.Value.Of.LoadAt(fetch.Value.Number + int64(offset)) }
	// One more byte shows whether text with no length goes on.
	limit, extra := cmp.Or(wanted, usualBytes), 1
	if fetch.Length != nil {
		limit, extra = cmp.Or(wanted, usualCountedBytes), 0
	} else if len(value.Pointers) > 0 {
		value.Preceding, value.Displacement = "_before"+strconv.Itoa(index), fetch.Value.Number
		r.addArray(value.Preceding, precedingWords, at(-8*precedingWords))
		words -= precedingWords
	}
	if fetch.Type.Size > 0 {
		limit = min(limit, fetch.Type.Size)
	}
	words = max(1, min(words, (limit+extra+7)/8))
	value.Limit, value.Room = min(limit, 8*words-extra), 8*words
	// The pieces lie end to end in the record.
	for done := 0; done < words; done += pieceWords {
		name := value.Field
		if done > 0 {
			name = fmt.Sprintf("_more%d_%d", index, done/pieceWords)
		}
		r.addArray(name, min(pieceWords, words-done), at(8*done))
	}
}
