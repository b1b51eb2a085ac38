package lineedit

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// Completer says what Tab may do, given the text before the cursor.
type Completer func(before string) Completion

// Completion is the words that the one being typed may become.
type Completion struct {
	Word       string   // the end of the text before the cursor
	Candidates []string // each starts with Word
}

// Extension returns what all the candidates add to the word.
func (c Completion) Extension() string {
	if len(c.Candidates) == 0 {
		return ""
	}
	// Any two of a sorted list share at least what its ends do.
	first, last := slices.Min(c.Candidates), slices.Max(c.Candidates)
	n := len(c.Word)
	for n < len(first) && first[n] == last[n] {
		n++
	}
	for n > len(c.Word) && n < len(first) && !utf8.RuneStart(first[n]) {
		n--
	}
	return first[len(c.Word):n]
}

const indentation = "    "

// tab returns the text that Tab inserts, and lists the candidates if there is none.
//
// A terminal that does not mark its pastes leaves only this to tell a pasted
// tab by: the rest of its line has arrived with it.
func (e *Editor) tab(before string) string {
	following := e.keyboard.buffered
	if strings.TrimSpace(before) == "" {
		if len(following) > 0 {
			return "\t"
		}
		return indentation
	}
	completion := e.complete(before)
	extension := completion.Extension()
	if bytes.ContainsAny(following, "\r\n") && (extension == "" || bytes.ContainsAny(following[:1], " \t#=")) {
		return "\t"
	}
	if extension == "" && len(completion.Candidates) > 1 && before != e.listed {
		e.listed = before
		e.printBelow(completion.list(e.screen.Width(), e.screen.Palette))
	}
	return extension
}

// list lays the candidates out in columns, without the folder or the scope that
// they share, and says how many did not fit.
func (c Completion) list(width int, palette console.Palette) string {
	const maxRows, gap = 12, 2
	shared := strings.LastIndexAny(c.Word, "/:") + 1
	names, widest := make([]string, len(c.Candidates)), 0
	for i, candidate := range c.Candidates {
		names[i] = candidate[shared:]
	}
	slices.Sort(names)
	// Only those that are shown decide how wide the columns are.
	columns, shown := 1, 0
	for ; shown < len(names); shown++ {
		names[shown] = console.Truncate(console.Escape(names[shown]), width-1)
		widest = max(widest, console.TextWidth(names[shown]))
		fit := max((width-1+gap)/(widest+gap), 1)
		if shown >= fit*maxRows {
			break
		}
		columns = fit
	}
	table := render.Table{Align: slices.Repeat([]render.Alignment{render.Left}, columns)}
	table.Rows = make([][]string, (shown+columns-1)/columns)
	for i, name := range names[:shown] {
		table.Rows[i%len(table.Rows)] = append(table.Rows[i%len(table.Rows)], name)
	}
	text := table.Render(palette)
	if shown < len(names) {
		text += palette.Paint(console.Faint, "… and "+render.Count(len(names)-shown)+" more") + "\n"
	}
	return text
}
