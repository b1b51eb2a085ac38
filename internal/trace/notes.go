package trace

import "probesh/internal/base/note"

// Notes returns the warnings that were saved with the trace.
func (t *Trace) Notes() note.List {
	if t.notes == nil {
		return nil
	}
	return *t.notes
}

// WithNotes returns the same trace, with these notes in place of its own.
func (t *Trace) WithNotes(notes note.List) *Trace {
	noted := *t
	noted.notes = &notes
	return &noted
}
