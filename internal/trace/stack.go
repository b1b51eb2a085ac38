package trace

import (
	"fmt"
	"path"
)

// Stack is a call stack, innermost frame first.
type Stack struct {
	// Frames are shared among a trace's stacks, so a pointer can be the key to what is
	// worked out about one.
	Frames []*StackEntry
	// Truncated says that the outer frames are missing.
	Truncated bool
}

// StackEntry is one frame of a Stack. What is not known is empty.
type StackEntry struct {
	Function, File string
	// Source is the "file:line" in Function itself. With Inlined, it is the call of the last of those.
	Source          string
	Offset, Address uint64
	// Start is the offset in File at which a function without a name begins.
	Start uint64
	// Inlined are the functions that the compiler merged into this one here, innermost first.
	Inlined []Inlined
	Code    Code
}

// Code is a kind of machine code.
type Code uint8

// The kinds of code. Saved files hold these numbers.
const (
	CompiledCode  Code = iota // in a file, for all that is known
	GeneratedCode             // made at run time: nameless, or a runtime's own helper
	ScriptCode                // runs a function of a script: made for it, or in a File, an interpreter
)

// NamelessGenerated labels generated code that has no name.
const NamelessGenerated = "[generated code]"

// Inlined is a function that has no frame of its own, and the "file:line" in it.
type Inlined struct{ Function, Source string }

// Line is where one function of a stack was, whether or not it has a frame of its own.
type Line struct {
	// Function is never empty: see StackEntry.Label.
	Function, File, Source string
	Inlined                bool
	Code                   Code
}

// Label names the frame as well as it can: by its function, else by where that begins
// in its file, else by its own place there, else by its address.
func (e *StackEntry) Label() string {
	switch {
	case e.Function != "":
		return e.Function
	case e.Code != CompiledCode:
		return NamelessGenerated
	case e.Start != 0:
		return fmt.Sprintf("%s+%#x", path.Base(e.File), e.Start)
	case e.File != "":
		return fmt.Sprintf("%s+%#x", path.Base(e.File), e.Offset)
	}
	return fmt.Sprintf("%#x", e.Address)
}

// InlinedNames returns the names of the inlined functions, innermost first.
func (e *StackEntry) InlinedNames() []string {
	var names []string
	for _, inlined := range e.Inlined {
		names = append(names, inlined.Function)
	}
	return names
}

// Lines lists the frame's functions, innermost first. The last is the frame's own.
func (e *StackEntry) Lines() []Line { return e.appendLines(nil) }

func (e *StackEntry) appendLines(lines []Line) []Line {
	for _, inlined := range e.Inlined {
		lines = append(lines, Line{Function: inlined.Function, File: e.File, Source: inlined.Source, Inlined: true})
	}
	return append(lines, Line{Function: e.Label(), File: e.File, Source: e.Source, Code: e.Code})
}

// Lines lists the stack's functions, innermost first, with those that were inlined.
func (s *Stack) Lines() []Line {
	lines := make([]Line, 0, len(s.Frames))
	for _, frame := range s.Frames {
		lines = frame.appendLines(lines)
	}
	return lines
}

// OwnLines is Lines from the user's own line on: see OwnIndex. If that has no source, it is all of them.
func (e *StackEntry) OwnLines() []Line {
	lines := e.Lines()
	if own := OwnIndex(lines); lines[own].Source != "" {
		return lines[own:]
	}
	return lines
}

// OwnLine returns the one line to show for the frame.
func (e *StackEntry) OwnLine() Line { return e.OwnLines()[0] }

// OwnLine returns the one line to show for the stack.
func (s *Stack) OwnLine() Line { return OwnLineOf(s.Lines()) }

// OwnLineOf returns the line that OwnIndex finds. It is zero if there are none.
func OwnLineOf(lines []Line) Line {
	if len(lines) == 0 {
		return Line{}
	}
	return lines[OwnIndex(lines)]
}
