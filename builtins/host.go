package builtins

import (
	"context"

	"go.starlark.net/starlark"

	"probesh/internal/binary/symbols"
	"probesh/internal/session"
	"probesh/internal/ui/console"
	"probesh/internal/ui/flags"
	"probesh/internal/ui/interrupt"
	"probesh/internal/ui/render"
)

// Host is what the builtins act on.
type Host struct {
	Console    *console.Console
	Interrupts *interrupt.Router
	Library    *symbols.Library
	Session    *session.Session
	Script     Script
	// Device names the traced machine, unless that is this one.
	Device string
	// Transcript returns what has been typed, as a script. Only the prompt sets it.
	Transcript func() string

	// thread is the latest that was made, for values that act outside any call.
	thread *starlark.Thread
}

// Script describes the program that the user asked to run.
type Script struct {
	Command string   // how it was started, for its usage line: "probesh count"
	Doc     string   // its docstring, for its --help
	Argv    []string // its arguments

	parsed *flags.Spec // what it gave parse_args(), if it has called it
}

const threadStateKey = "probesh"

type threadState struct {
	host *Host
	ctx  context.Context
}

// NewThread returns a thread on which the builtins can be called, and which
// stops when ctx is cancelled.
func (h *Host) NewThread(ctx context.Context) *starlark.Thread {
	thread := &starlark.Thread{}
	h.thread = thread
	thread.SetLocal(threadStateKey, threadState{h, ctx})
	thread.Print = func(_ *starlark.Thread, line string) { h.Console.Out.Printf("%s\n", line) }
	context.AfterFunc(ctx, func() { thread.Cancel(context.Cause(ctx).Error()) })
	return thread
}

// PromptState says in a few words where the session stands, and in what style.
func (h *Host) PromptState() (string, console.Style) {
	state := h.Session.State()
	text, style := "nothing armed", console.Faint
	if state.Armed > 0 {
		text, style = render.Count(state.Armed)+" armed", console.Accent
	}
	if state.Running > 0 {
		text, style = text+", running", console.Good
	}
	if h.Device != "" {
		text = console.Escape(h.Device) + ": " + text
	}
	return text, style
}
