package console

import (
	"fmt"

	"probesh/internal/base/note"
)

// notebook keeps the warnings. A script may launch one run after another.
type notebook struct {
	all, ofRun note.List
	// ofSetup hold for every run: those on the probes, and any from before the first.
	ofSetup note.List
	hasRun  bool
}

// Warn tells the user of something that may make the results wrong, and keeps it as a note of the run.
func (c *Console) Warn(code note.Code, format string, args ...any) {
	n := note.Note{Code: code, Text: fmt.Sprintf(format, args...)}
	c.keep(n)
	c.PrintWarning(n.Text)
}

// WarnOfEach warns of many things of one kind. All become notes, but only the first
// few are printed, so that a thousand do not bury the results.
func (c *Console) WarnOfEach(code note.Code, texts []string) {
	const shown = 8
	isCut := len(texts) > shown+1 && !c.Verbose()
	for i, text := range texts {
		c.keep(note.Note{Code: code, Text: text})
		if i < shown || !isCut {
			c.PrintWarning(text)
		}
	}
	if isCut {
		c.PrintWarning(fmt.Sprintf("and %d more; --verbose shows them all", len(texts)-shown))
	}
}

// PrintWarning prints a warning, and does not keep it.
func (c *Console) PrintWarning(text string) {
	c.Err.Printf("%s %s\n", c.Err.Paint(Warning, "warning:"), c.Err.Message("warning: ", text))
}

func (c *Console) keep(n note.Note) {
	c.errMu.Lock()
	defer c.errMu.Unlock()
	book := &c.notes
	book.all, book.ofRun = book.all.With(n), book.ofRun.With(n)
	if !book.hasRun || n.Code == note.Lookup || n.Code == note.Arming {
		book.ofSetup = book.ofSetup.With(n)
	}
}

// BeginRun sets the warnings of earlier runs apart from those to come.
func (c *Console) BeginRun() {
	c.errMu.Lock()
	defer c.errMu.Unlock()
	c.notes.ofRun, c.notes.hasRun = c.notes.ofSetup, true
}

// Notes returns all the warnings so far.
func (c *Console) Notes() note.List {
	c.errMu.Lock()
	defer c.errMu.Unlock()
	return c.notes.all
}

// NotesOfRun is Notes, less those of earlier runs.
func (c *Console) NotesOfRun() note.List {
	c.errMu.Lock()
	defer c.errMu.Unlock()
	return c.notes.ofRun
}
