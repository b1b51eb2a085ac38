package trace

import (
	"fmt"
	"path"
	"strings"
)

// Stack is a call stack, innermost frame first.
type Stack struct {
	Frames []StackEntry
	// Truncated says that the outer frames are missing.
	Truncated bool
}

// StackEntry is one frame of a Stack. What is not known is empty.
type StackEntry struct {
	Function, File, Source string
	Offset, Address        uint64
	Inlined                Inlined
}

// Label names the frame as well as it can: by its function, else by its place in
// its file, else by its address.
func (e StackEntry) Label() string {
	switch {
	case e.Function != "":
		return e.Function
	case e.File != "":
		return fmt.Sprintf("%s+%#x", path.Base(e.File), e.Offset)
	}
	return fmt.Sprintf("%#x", e.Address)
}

// Inlined is the names of the functions that were inlined at a place, innermost
// first. They are packed into one string so that a StackEntry can be a map's key.
type Inlined string

// inlinedSeparator is in no name, because names come from C strings.
const inlinedSeparator = "\x00"

// InlinedOf packs names.
func InlinedOf(names []string) Inlined { return Inlined(strings.Join(names, inlinedSeparator)) }

// Names unpacks the names.
func (i Inlined) Names() []string {
	if i == "" {
		return nil
	}
	return strings.Split(string(i), inlinedSeparator)
}
