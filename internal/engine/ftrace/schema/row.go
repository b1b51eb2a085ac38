package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
)

// row is the fields that one site records, with their fetch expressions.
type row struct {
	fields  []wire.Field
	fetches []string
	counted int // words of strings
}

const (
	word = "x64"
	// The kernel copies arrays of up to 64 words, and allows an event 3 KiB of
	// fields. The copy of the stack gets what the others leave.
	pieceWords, eventWords = 64, 3072 / 8
	// The kernel cannot take the length of a copy from the program, so a string
	// with no NUL gets a fixed number of words, and all of them a fixed share.
	countedWords, allCountedWords = 32, eventWords / 2
)

func (r *row) add(name, kernelType, fetch string) {
	r.fields, r.fetches = append(r.fields, wire.Field{Name: name, Type: kernelType}), append(r.fetches, fetch)
}

func (r *row) clone() row { return row{slices.Clone(r.fields), slices.Clone(r.fetches), r.counted} }

func (r *row) frame(frame probe.Frame) {
	for _, part := range [...][2]string{{FrameField, frame.Base}, {TaskField, frame.Task}, {TopField, frame.Top}} {
		if part[1] != "" {
			r.add(part[0], word, part[1])
		}
	}
}

// caller gives every site with a frame the field, known or not, so that all
// of them can share an event.
func (r *row) caller(spec *Spec, site *probe.Site, known bool) {
	switch {
	case known:
		r.add(CallerField, word, spec.ReturnAddress)
	case site.Frame.Base != "":
		r.add(CallerField, word, `\0`)
	}
}

// stack must come last.
func (r *row) stack(registers []string) {
	if len(registers) == 0 {
		return
	}
	for i, register := range registers {
		r.add(RegisterField+strconv.Itoa(i), word, register)
	}
	words := eventWords - len(r.fields) - r.counted - 4 // the kernel's own fields, and SiteField
	for i := 0; i*pieceWords < words; i++ {
		piece := fmt.Sprintf("%s[%d]", word, min(pieceWords, words-i*pieceWords))
		r.add(StackField+strconv.Itoa(i), piece, fmt.Sprintf("+%d(%%sp)", i*pieceWords*8))
	}
}

// values adds the user's values, and the pointers on the way to them.
func (r *row) values(labels []string, fetches []probe.Fetch, withStrings bool) []Value {
	if len(fetches) == 0 {
		return nil
	}
	values := make([]Value, len(fetches))
	pointerFields := map[string]string{}
	for i, fetch := range fetches {
		if fetch.Expr == "" || isOpenEnded(fetch) && !withStrings {
			continue
		}
		values[i] = Value{Field: fieldName(labels[i], i), Type: fetch.Type}
		if fetch.Length == "" {
			r.add(values[i].Field, kernelType(fetch.Type), fetch.Expr)
		} else {
			values[i].Length = "_len" + strconv.Itoa(i)
			words := wordsOfEachCounted(fetches)
			r.counted += words
			r.add(values[i].Field, fmt.Sprintf("%s[%d]", word, words), fetch.Expr)
			r.add(values[i].Length, word, fetch.Length)
		}
		for pointer := fetch.Pointer; pointer != "" && pointer != "%sp"; pointer = operandOf(pointer) {
			if pointerFields[pointer] == "" {
				pointerFields[pointer] = "_via" + strconv.Itoa(len(pointerFields))
				r.add(pointerFields[pointer], word, pointer)
			}
			values[i].Pointers = append(values[i].Pointers, pointerFields[pointer])
		}
	}
	return values
}

func wordsOfEachCounted(fetches []probe.Fetch) int {
	n := 0
	for _, fetch := range fetches {
		if fetch.Length != "" {
			n++
		}
	}
	return max(1, min(countedWords, allCountedWords/max(1, n)))
}

// isOpenEnded says whether a value takes as much of its record as it likes.
func isOpenEnded(fetch probe.Fetch) bool {
	return fetch.Type.Kind == probe.String && fetch.Length == ""
}

// operandOf returns the x of "+8(x)", or "" if expr follows no pointer.
func operandOf(expr string) string {
	_, inner, ok := strings.Cut(expr, "(")
	if !ok || strings.HasPrefix(inner, `\`) {
		return ""
	}
	return strings.TrimSuffix(inner, ")")
}

// fieldName keeps a label where it can, since the kernel's messages quote it.
func fieldName(label string, index int) string {
	const longest = 32
	plain := label != "" && len(label) <= longest && !strings.ContainsFunc(label, func(c rune) bool { return !isWordChar(c) }) &&
		label[0] > '9' && label[0] != '_' && !strings.HasPrefix(label, "common_")
	if plain {
		return label
	}
	return "_arg" + strconv.Itoa(index)
}

func isWordChar(c rune) bool {
	return c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func kernelType(t probe.Type) string {
	bits := strconv.Itoa(t.Size * 8)
	switch {
	case t.Kind == probe.String:
		return "string"
	case t.Bits != 0:
		return fmt.Sprintf("b%d@%d/%s", t.Bits, t.Shift, bits)
	case t.Kind == probe.Signed:
		return "s" + bits
	case t.Kind == probe.Pointer, t.Kind == probe.Float:
		return "x" + bits
	}
	return "u" + bits
}
