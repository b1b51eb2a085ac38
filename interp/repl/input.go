package repl

import (
	"bufio"
	"context"
	"os"
	"strings"

	"golang.org/x/term"

	"probesh/internal/ui/console"
	"probesh/internal/ui/lineedit"
)

// input is where the prompt's lines come from.
type input interface {
	ReadLine(ctx context.Context, prompt lineedit.Prompt) (lineedit.Line, error)
	DropPaste() bool
	Remember(statement string)
}

// openInput returns a line editor if a person can see it, and the stream that
// it draws on.
func openInput(c *console.Console, complete lineedit.Completer) (input, *console.Stream, error) {
	screen := c.Err
	if c.Out.IsTerminal() {
		screen = c.Out
	}
	if !screen.IsTerminal() || !term.IsTerminal(int(os.Stdin.Fd())) {
		return plainInput{bufio.NewReader(os.Stdin)}, nil, nil
	}
	history := lineedit.NewHistory("probesh", func(err error) {
		c.PrintWarning("history will not be kept: " + err.Error() + "; set $XDG_STATE_HOME to a folder that you can write")
	})
	editor, err := lineedit.New(os.Stdin, screen, history, complete)
	return editor, screen, err
}

// plainInput reads a pipe or a file, in which no byte is an editing key.
type plainInput struct{ reader *bufio.Reader }

func (plainInput) DropPaste() bool { return false }
func (plainInput) Remember(string) {}

func (p plainInput) ReadLine(context.Context, lineedit.Prompt) (lineedit.Line, error) {
	text, err := p.reader.ReadString('\n')
	if text == "" {
		return lineedit.Line{}, err
	}
	return lineedit.Line{Text: strings.TrimRight(text, "\r\n"), More: p.reader.Buffered() > 0}, nil
}
