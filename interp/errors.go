package interp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"probesh/builtins"
	"probesh/internal/ui/console"
	"probesh/internal/ui/flags"
	"probesh/internal/ui/render"
	"probesh/scripts"
)

// Error is a failure of Starlark code, with where it happened.
type Error struct {
	message string
	places  []place // innermost first; never empty
	cause   error
}

// place is a position in a source.
type place struct {
	source       scripts.Source
	line, column int
}

func (e *Error) Error() string { return e.places[0].String() + ": " + e.message }
func (e *Error) Unwrap() error { return e.cause }

func (p place) String() string { return fmt.Sprintf("%s:%d:%d", p.source.Name, p.line, p.column) }

// text returns the source line.
func (p place) text() string {
	lines := strings.Split(p.source.Text, "\n")
	if p.line < 1 || p.line > len(lines) {
		return ""
	}
	return strings.TrimRight(lines[p.line-1], "\r")
}

// explain finds the innermost cause of err and the calls and loads that led
// to it, and adds the next step where Starlark's own message has none.
func (in *Interpreter) explain(err error, names []string) error {
	e := &Error{cause: err}
	at := func(position syntax.Position, message string) {
		if source, ok := in.sources[position.Filename()]; ok {
			e.places = append(e.places, place{source, int(position.Line), int(position.Col)})
		}
		e.message = message
	}
	isSyntax := false
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		switch cause := cause.(type) { //nolint:errorlint // The loop visits each error of the chain.
		case *starlark.EvalError:
			// A module runs on the thread that loads it, so the innermost stack has every frame.
			e.places = nil
			for _, frame := range cause.CallStack {
				at(frame.Pos, builtins.Message(cause))
			}
		case syntax.Error:
			at(cause.Pos, cause.Msg)
			isSyntax = true
		case resolve.ErrorList:
			at(cause[0].Pos, cause[0].Msg)
		}
	}
	if len(e.places) == 0 {
		return err
	}
	slices.Reverse(e.places)
	if isSyntax {
		e.places[0] = e.places[0].withinText()
		e.message = adviseOnSyntax(e.message, e.places[0].text())
	} else {
		e.message = advise(e.message, names)
	}
	return e
}

// withinText moves the place of an unexpected end back to the last line with text.
func (p place) withinText() place {
	for p.line > 1 && strings.TrimSpace(p.text()) == "" {
		p.line--
		p.column = len([]rune(p.text())) + 1
	}
	return p
}

// Report tells the user of an error on standard error.
func Report(c *console.Console, err error) {
	if usage, ok := errors.AsType[*flags.UsageError](err); ok {
		c.Err.Printf("%s", headline(c.Err, usage.Spec.Command, usage.Problem))
		if len(usage.Spec.Params) > 0 {
			c.Err.Printf("%sFor more, run: %s --help\n", usage.Spec.UsageText(), usage.Spec.Command)
		}
	} else if e, ok := errors.AsType[*Error](err); ok {
		c.Err.Printf("%s", e.render(c.Err, c.Verbose()))
	} else {
		c.Err.Printf("%s", headline(c.Err, "probesh", err.Error()))
	}
}

// headline is "where: error: message", with where optional.
func headline(stream *console.Stream, where, message string) string {
	if where != "" {
		where = console.Escape(where) + ": "
	}
	const label = "error:"
	prefix := stream.Paint(console.Strong, where) + stream.Paint(console.Failure, label)
	return prefix + " " + stream.Message(where+label+" ", message) + "\n"
}

func (e *Error) render(stream *console.Stream, verbose bool) string {
	// People know their own code, so that is where the error is shown. Those
	// who only ran a bundled tool get its place if they ask for details.
	own := slices.IndexFunc(e.places, func(p place) bool { return !p.source.Bundled })
	switch {
	case own < 0:
		command := "probesh " + e.places[len(e.places)-1].source.Command()
		text := headline(stream, command, e.message)
		if verbose {
			text += stream.Paint(console.Faint, "  at "+e.places[0].String()) + "\n"
		}
		return text
	case len(e.places) == 1 && isOneTypedLine(e.places[0].source):
		return headline(stream, "", e.message)
	}
	here := e.places[own]
	calledFrom := stream.Paint(console.Faint, callers(e.places[own+1:]))
	return headline(stream, here.String(), e.message) + here.excerpt(stream) + calledFrom
}

// excerpt shows the line, or as much around the column as fits, over a caret.
func (p place) excerpt(stream *console.Stream) string {
	line := []rune(strings.ReplaceAll(p.text(), "\t", " "))
	if len(line) == 0 {
		return ""
	}
	margin := fmt.Sprintf("%5d | ", p.line)
	room := max(stream.Width()-len(margin), len(margin))
	column := min(max(p.column-1, 0), len(line))
	before := console.Escape(string(line[:column]))
	if console.TextWidth(before) >= room-1 {
		before = "…" + console.Escape(string(line[max(column-room/2, 0):column]))
	}
	code := console.Truncate(before+console.Escape(string(line[column:])), room)
	return stream.Paint(console.Faint, margin) + code + "\n" +
		strings.Repeat(" ", len(margin)+console.TextWidth(before)) + stream.Paint(console.Failure, "^") + "\n"
}

// callers lists the places, less the middle of a deep recursion.
func callers(places []place) string {
	const shownAtEachEnd = 4
	var out strings.Builder
	for i, p := range places {
		hidden := len(places) - 2*shownAtEachEnd
		if i < shownAtEachEnd || i >= len(places)-shownAtEachEnd || hidden == 1 {
			fmt.Fprintf(&out, "  called from %s\n", console.Escape(p.String()))
		} else if i == shownAtEachEnd {
			fmt.Fprintf(&out, "  … %s more calls\n", render.Count(hidden))
		}
	}
	return out.String()
}
