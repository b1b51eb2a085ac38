// Package repl is probesh's prompt: it gathers lines into statements, runs
// them, shows their values, and completes what is being typed.
package repl

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"go.starlark.net/starlark"

	"probesh/builtins"
	"probesh/internal/ui/console"
	"probesh/internal/ui/interrupt"
	"probesh/internal/ui/lineedit"
	"probesh/interp"
	"probesh/scripts"
)

// Options says how the prompt starts.
type Options struct {
	Version string
	// Script, if set, runs first, and leaves its variables and probes.
	Script *scripts.Source
}

type shell struct {
	host  *builtins.Host
	names *interp.Namespace

	input  input
	screen *console.Stream // nil if nobody sees the prompt

	pending       gatherer
	transcript    transcript
	statements    int
	processesSeen int
	busy          atomic.Bool
}

// Run reads and runs statements until the end of input, exit(), or the end of
// ctx. No error of theirs ends it.
func Run(ctx context.Context, host *builtins.Host, options Options) error {
	s := &shell{host: host, names: interp.New(host).NewNamespace()}
	host.Transcript = s.transcript.script
	host.Interrupts.Shield(func() {
		if s.busy.Load() {
			host.Console.Notef("\nstill stopping; Ctrl-\\ cleans up and leaves probesh")
		}
	})
	if options.Script != nil {
		if err := s.runScript(ctx, *options.Script); err != nil {
			return err
		}
	}
	completer := completer{s.names, func(a builtins.StringArgument) []string { return host.Complete(ctx, a) }}
	var err error
	s.input, s.screen, err = openInput(host.Console, func(before string) lineedit.Completion {
		return completer.complete(s.pending.code + before)
	})
	if err != nil {
		return err
	}
	if s.screen != nil && options.Script == nil {
		s.screen.Printf("%s %s: first arm(resolve(FILE, FUNCTION)), then launch([COMMAND]).\n%s\n",
			s.screen.Paint(console.Strong, "probesh"), shortVersion(options.Version),
			s.screen.Paint(console.Faint, "help() gives a tour, status() the next step. Tab completes; Ctrl-D leaves."))
	}
	return s.loop(ctx)
}

// shortVersion drops the date and the commit that follow an unreleased version.
func shortVersion(version string) string {
	release, _, _ := strings.Cut(version, "-")
	return release
}

func (s *shell) loop(ctx context.Context) error {
	for {
		line, err := s.readLine(ctx)
		switch {
		case errors.Is(err, lineedit.ErrCancelled):
			for _, code := range s.pending.flush() {
				s.input.Remember(code)
			}
			continue
		case errors.Is(err, io.EOF):
			return s.runAll(ctx, s.pending.flush())
		case err == nil:
			err = s.runAll(ctx, s.pending.add(line))
		}
		if err != nil {
			return err
		}
	}
}

func (s *shell) readLine(ctx context.Context) (lineedit.Line, error) {
	s.host.Console.Flush()
	if s.screen == nil {
		return s.input.ReadLine(ctx, lineedit.Prompt{})
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	processes := s.host.Session.Processes()
	letBriefOnesFinish(processes[s.processesSeen:])
	s.processesSeen = len(processes)
	return s.input.ReadLine(ctx, lineedit.Prompt{Text: s.prompt, News: watchExits(ctx, processes)})
}

func (s *shell) prompt() string {
	state, style := s.host.PromptState()
	if s.pending.code != "" {
		return strings.Repeat(" ", len("probesh []>")+len(state)-len("...")) + s.screen.Paint(console.Faint, "...") + " "
	}
	return "probesh [" + s.screen.Paint(style, state) + "]> "
}

// runAll runs typed statements. Its error is one that ends the prompt.
func (s *shell) runAll(ctx context.Context, statements []string) error {
	for _, code := range statements {
		s.input.Remember(code)
		err := s.runTyped(ctx, code)
		if err == nil {
			continue
		}
		if err := s.survive(ctx, err); err != nil {
			return err
		}
		// A pasted script stops at its first error, as it would in a file.
		if s.input.DropPaste() {
			s.pending.flush()
			s.host.Console.Notef("The rest of the paste was not run.")
			return nil
		}
	}
	return nil
}

func (s *shell) runTyped(ctx context.Context, code string) error {
	// Someone who types one of these words alone means to call it.
	switch word := strings.TrimSpace(code); {
	case word == "help" || word == "status" || word == "exit":
		if _, isBuiltin := s.names.Get(word).(*builtins.Function); isBuiltin {
			code = word + "()"
		}
	case (word == "quit" || word == "quit()") && s.names.Get("quit") == nil:
		return builtins.ExitError{}
	}
	s.statements++
	value, err := s.evaluate(ctx, interp.Typed(s.statements, code))
	if err != nil {
		return err
	}
	s.transcript.add(code, value != starlark.None)
	if value != starlark.None {
		s.names.Set(lastValue, value)
		s.host.Show(value)
	}
	return nil
}

func (s *shell) runScript(ctx context.Context, source scripts.Source) error {
	if _, err := s.evaluate(ctx, source); err != nil {
		return s.survive(ctx, err)
	}
	s.transcript.add(source.Text, false)
	return nil
}

// evaluate runs code that Ctrl-C stops.
func (s *shell) evaluate(ctx context.Context, source scripts.Source) (starlark.Value, error) {
	ctx, release := s.host.Interrupts.Claim(ctx)
	s.busy.Store(true)
	defer s.host.Console.EndProgress()
	defer s.busy.Store(false)
	defer release()
	return s.names.Run(ctx, source)
}

// survive reports a statement's error, or returns it if it ends the prompt.
func (s *shell) survive(ctx context.Context, err error) error {
	c := s.host.Console
	switch {
	case ctx.Err() != nil || errors.As(err, new(builtins.ExitError)):
		return err
	case errors.Is(err, interrupt.ErrInterrupted):
		if c.Err.IsTerminal() {
			c.Err.Printf("\r") // over the terminal's own ^C
		}
		c.Notef("interrupted")
	default:
		interp.Report(c, err)
	}
	return nil
}
