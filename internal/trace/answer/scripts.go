package answer

import (
	"probesh/internal/base/note"
	"probesh/internal/trace"
)

const askForNames = "launch the program with --jit, which asks JavaScriptCore, node, and Python 3.12 or later for names"

// scriptGap is a reason why a stack does not show the function of a script that it runs.
type scriptGap uint8

const (
	noGap scriptGap = iota
	namelessCode
	askableInterpreter
	silentInterpreter
	scriptGaps
)

var gapNotes = [scriptGaps]note.Note{
	namelessCode: {Code: "nameless_code", Text: "much of this is in generated code that has no names; " + askForNames +
		", or have its runtime write /tmp/perf-PID.map"},
	askableInterpreter: {Code: "interpreted", Text: "much of this is in an interpreter, and counts as its own: " +
		"it does not say which function of the script it runs; " + askForNames},
	silentInterpreter: {Code: "interpreted", Text: "much of this is in JavaScriptCore's interpreter, and counts as " +
		"its own: even under --jit, a function has a name only once it has run enough to be compiled"},
}

// scriptDoubts has a note for each gap that a tenth or more of a trace's stacks have.
func scriptDoubts(t *trace.Trace) (doubts note.List) {
	var counts [scriptGaps]int
	total := 0
	for stack, uses := range stackUses(t) {
		counts[gapOf(stack)] += uses
		total += uses
	}
	for gap := noGap + 1; gap < scriptGaps; gap++ {
		if counts[gap] > 0 && counts[gap]*10 >= total {
			doubts = append(doubts, gapNotes[gap])
		}
	}
	return doubts
}

// stackUses counts the events and the samples that have each stack.
func stackUses(t *trace.Trace) map[*trace.Stack]int {
	uses := map[*trace.Stack]int{}
	if stacks := t.Tables().Stacks; len(stacks) > 0 {
		for r := range t.Records() {
			if r.Stack != 0 {
				uses[&stacks[r.Stack-1]]++
			}
		}
	}
	if profile := t.Profile(); profile != nil {
		for _, line := range profile.Timelines {
			for _, sample := range line.Samples {
				if line.Traced && sample.At != nil && sample.At.Stack != nil {
					uses[sample.At.Stack]++
				}
			}
		}
	}
	return uses
}

// gapOf goes by the innermost frame that runs a script.
func gapOf(stack *trace.Stack) scriptGap {
	for i, frame := range stack.Frames {
		switch {
		case frame.Code != trace.CompiledCode && frame.Function == "":
			return namelessCode
		case frame.Code == trace.ScriptCode && frame.File != "":
			return silentInterpreter
		case frame.Code == trace.ScriptCode:
			return noGap
		case frame.Function == "Builtins_InterpreterEntryTrampoline":
			return askableInterpreter
		case frame.Function == "_PyEval_EvalFrameDefault":
			if i+1 == len(stack.Frames) || stack.Frames[i+1].Code != trace.ScriptCode {
				return askableInterpreter
			}
		}
	}
	return noGap
}
