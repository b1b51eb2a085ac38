// Package lineedit reads lines from a terminal, with editing, history,
// completion and pasting.
//
// chzyer/readline edits, draws and searches the line. The keyboard stays ours,
// because that library knows no bracketed paste, takes Ctrl-Space and Delete for
// the end of input, stops its parent on Ctrl-Z, reads ahead while a command
// runs, and divides by zero on a completion wider than the screen.
package lineedit

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/chzyer/readline"

	"probesh/internal/ui/console"
)

// ErrCancelled is the result of a line that Ctrl-C threw away.
var ErrCancelled = errors.New("line cancelled")

// lineBreak stands for a newline in a recalled block, since readline can draw
// only one line.
const lineBreak = "␤"

// Line is one line of input, or a whole block that was recalled from the history.
type Line struct {
	Text string
	// More says that further input came along with it, as in a paste.
	More bool
}

// Editor reads lines from a terminal. A process has one, for the rest of its life.
type Editor struct {
	readline *readline.Instance
	terminal *terminal
	keyboard *keyboard
	screen   *console.Stream
	history  *History
	complete Completer

	// opened has a token once a prompt is on the screen, and keys may be read.
	opened chan struct{}

	mu      sync.Mutex
	opening bool // the next drawing is that of a new prompt
	prompt  string
	line    []rune // as last drawn
	cursor  int

	// These belong to readline's goroutine.
	editing   bool
	insertion string
	listed    string // the text whose completions are on the screen
}

// New returns an editor that reads the terminal in and draws on screen.
func New(in *os.File, screen *console.Stream, history *History, complete Completer) (*Editor, error) {
	terminal, err := openTerminal(in, screen)
	if err != nil {
		return nil, err
	}
	e := &Editor{
		terminal: terminal, keyboard: &keyboard{in: in}, screen: screen,
		history: history, complete: complete, opened: make(chan struct{}, 1),
	}
	leaveModeAlone := func() error { return nil }
	e.readline, err = readline.NewEx(&readline.Config{
		Stdin:                  io.NopCloser(placeholders{}),
		FuncFilterInputRune:    func(rune) (rune, bool) { return e.nextKey(), true },
		Stdout:                 screen,
		Stderr:                 screen,
		FuncGetWidth:           screen.Width,
		FuncMakeRaw:            leaveModeAlone,
		FuncExitRaw:            leaveModeAlone,
		ForceUseInteractive:    true,
		Painter:                hooks{e},
		AutoComplete:           hooks{e},
		EOFPrompt:              "\n",
		HistoryLimit:           historyLimit,
		HistorySearchFold:      true,
		DisableAutoSaveHistory: true,
	})
	if err != nil {
		return nil, err
	}
	e.remember("") // Searching a history with no entry at all panics.
	for _, line := range history.Lines() {
		e.remember(line)
	}
	return e, nil
}

// Prompt is what comes before the line.
type Prompt struct {
	Text func() string
	// News, if set, brings a line to show while the user has typed nothing.
	// The prompt then starts again, as its Text may have changed.
	News <-chan string
}

// ReadLine shows the prompt and returns the next line. Its error is io.EOF for
// Ctrl-D, ErrCancelled for Ctrl-C, or the cause of ctx, after which the editor
// is of no more use. It always leaves the terminal as New found it.
func (e *Editor) ReadLine(ctx context.Context, prompt Prompt) (Line, error) {
	e.terminal.enterRawMode()
	defer e.terminal.restore()
	e.keyboard.takeTypeAhead()
	e.terminal.startFreshLine()
	e.mu.Lock()
	e.opening = true
	e.mu.Unlock()
	e.setPrompt(prompt.Text())

	result := make(chan *readline.Result, 1)
	go func() { result <- e.readline.Line() }()
	for {
		select {
		case <-ctx.Done():
			e.screen.Printf("\n")
			return Line{}, context.Cause(ctx)
		case news := <-prompt.News:
			e.announce(news, prompt.Text())
		case r := <-result:
			return e.accept(r)
		}
	}
}

func (e *Editor) setPrompt(prompt string) {
	e.readline.SetPrompt(prompt)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.prompt = prompt
}

// printBelow leaves the line on the screen, with text and then a fresh copy under it.
func (e *Editor) printBelow(text string) {
	e.mu.Lock()
	text = e.prompt + string(e.line) + "\n" + text
	e.mu.Unlock()
	_, _ = e.readline.Write([]byte(text)) // It erases the line first, and redraws it after.
}

func (e *Editor) announce(news, prompt string) {
	if _, empty := e.drawn(); empty {
		e.setPrompt(prompt)
		e.terminal.startFreshLine()
		e.screen.Printf("%s\n", e.screen.Paint(console.Faint, console.Escape(news)))
		e.readline.Refresh()
	}
}

func (e *Editor) accept(r *readline.Result) (Line, error) {
	if errors.Is(r.Error, readline.ErrInterrupt) {
		return Line{}, ErrCancelled
	}
	return Line{Text: strings.ReplaceAll(r.Line, lineBreak, "\n"), More: e.keyboard.waiting()}, r.Error
}

// Remember adds text, which may have several lines, to the history as one entry.
func (e *Editor) Remember(text string) {
	entry := strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", lineBreak)
	e.remember(entry)
	e.history.Add(entry)
}

// DropPaste forgets the rest of a paste, and reports whether it held anything.
func (e *Editor) DropPaste() bool {
	dropped := strings.TrimSpace(e.keyboard.pasted) != ""
	e.keyboard.pasted = ""
	return dropped
}

func (e *Editor) remember(line string) {
	// An empty line first returns readline to the end of its list; elsewhere it
	// would store a stale copy. With no file of its own, it cannot fail.
	_ = e.readline.SaveHistory("")
	_ = e.readline.SaveHistory(line)
}

// placeholders is readline's input: an endless supply of keys, each of which
// nextKey replaces with a real one at the moment that readline is ready for it.
type placeholders struct{}

func (placeholders) Read(p []byte) (int, error) { return copy(p, "?"), nil }

// nextKey returns the next key for readline, and deals with those that are ours.
func (e *Editor) nextKey() rune {
	if !e.editing {
		<-e.opened
		e.editing, e.listed = true, ""
	}
	for {
		key, text := e.keyboard.next()
		before, empty := e.drawn()
		searching := e.readline.Operation.IsSearchMode()
		switch key {
		case keyText:
			return e.insert(text)
		case readline.CharTab:
			return e.insert(e.tab(before))
		case readline.CharCtrlZ:
			e.terminal.suspend()
			e.readline.Refresh()
			continue
		case readline.CharCtrlL:
			e.terminal.clear()
		case keyDelete:
			if empty {
				continue
			}
			key = readline.CharDelete
		case keyClosed:
			// Half a line from a terminal that has gone is not to be run.
			e.readline.Operation.SetBuffer("")
			e.readline.Operation.ExitSearchMode(false)
			key, e.editing = readline.CharDelete, false
		case readline.CharDelete:
			e.editing = searching || !empty
		case readline.CharInterrupt:
			e.editing = searching
		case readline.CharEnter:
			e.editing = false
		}
		return key
	}
}

// drawn returns the text before the cursor, and whether the line is empty.
func (e *Editor) drawn() (before string, empty bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return string(e.line[:e.cursor]), len(e.line) == 0
}

// insert returns the key that makes readline put text at the cursor, in one
// step: the only completion that it is ever offered.
func (e *Editor) insert(text string) rune {
	e.insertion = text
	return readline.CharTab
}

// hooks is the Editor as readline calls it.
type hooks struct{ *Editor }

// Do implements readline.AutoCompleter.
func (h hooks) Do([]rune, int) ([][]rune, int) { return [][]rune{[]rune(h.insertion)}, 0 }

// Paint implements readline.Painter, which is called whenever the line changes.
func (h hooks) Paint(line []rune, cursor int) []rune {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.line, h.cursor = slices.Clone(line), min(cursor, len(line))
	if h.opening {
		h.opening = false
		h.opened <- struct{}{}
	}
	return line
}
