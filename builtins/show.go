package builtins

import (
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// Show prints a value for a person, as the prompt does.
func (h *Host) Show(value starlark.Value) {
	screen := NewScreen(h.Console.Out)
	screen.value(value)
	h.Console.Out.Printf("%s", screen)
}

func showValue(c *Call) (starlark.Value, error) {
	var value starlark.Value
	if err := c.Unpack("value", &value); err != nil {
		return nil, err
	}
	c.Show(value)
	return starlark.None, nil
}

// Show implements Shower: a builtin that is named but not called explains itself.
func (f *Function) Show(screen *Screen) { screen.explain(f) }

func (p *Screen) value(value starlark.Value) {
	switch value := value.(type) {
	case Shower:
		value.Show(p)
	case *starlark.List:
		p.sequence("[", "]", value)
	case starlark.Tuple:
		if len(value) == 1 {
			p.long(value.String()) // It needs its comma.
		} else {
			p.sequence("(", ")", value)
		}
	case *starlark.Set:
		p.items("set([", "])", value.Len(), spellFirst(value, starlark.Value.String))
	case *starlark.Dict:
		p.items("{", "}", value.Len(), spellFirst(value, func(key starlark.Value) string {
			item, _, _ := value.Get(key) // A key of the dict can be hashed.
			return key.String() + ": " + item.String()
		}))
	default:
		p.long(value.String())
	}
}

// maxItems is more short items than fit in maxRows lines of a common terminal.
const maxItems = 1000

// spellFirst spells only as many items as could be shown, of what may be millions.
func spellFirst(items starlark.Iterable, spell func(starlark.Value) string) []string {
	var texts []string
	for item := range starlark.Elements(items) {
		if len(texts) == maxItems {
			break
		}
		texts = append(texts, spell(item))
	}
	return texts
}

type orderedItems interface {
	starlark.Iterable
	starlark.Indexable
}

// sequence adds a table if the items are all of one class that has columns.
func (p *Screen) sequence(opener, closer string, items orderedItems) {
	uniform := items.Len() > 0
	for i := range min(items.Len(), maxRows) {
		row, ok := items.Index(i).(tabular)
		uniform = uniform && ok && row.columns() != nil && items.Index(i).Type() == items.Index(0).Type()
	}
	if !uniform {
		p.items(opener, closer, items.Len(), spellFirst(items, starlark.Value.String))
		return
	}
	row := func(i int) []string { return items.Index(i).(tabular).row() }
	p.Table(items.Index(0).(tabular).columns(), items.Len(), row)
}

// items adds the first texts of a collection of n: on one line if they fit, and
// else several to a line if they are short, or one to a line.
func (p *Screen) items(opener, closer string, n int, texts []string) {
	const indent, short = "  ", 16
	if line := opener + strings.Join(texts, ", ") + closer; len(texts) == n && console.TextWidth(line) <= p.width {
		p.Line("%s", line)
		return
	}
	var lines []string
	packed, shown, cut := true, 0, false
	for _, text := range texts {
		packed = packed && len(text) <= short
	}
	for _, text := range texts {
		text = console.Escape(text) + ","
		if last := len(lines) - 1; packed && last >= 0 && console.TextWidth(lines[last]+" "+text) <= p.width {
			lines[last] += " " + text
		} else if len(lines) < maxRows {
			lines = append(lines, console.Truncate(indent+text, p.width))
			cut = cut || console.TextWidth(indent+text) > p.width
		} else {
			break
		}
		shown++
	}
	p.Line("%s", opener)
	for _, line := range lines {
		p.Line("%s", line)
	}
	if shown < n {
		p.Styled(console.Faint, "%s… and %s more; print() shows them all", indent, render.Count(n-shown))
	} else if cut {
		p.Styled(console.Faint, "%s(… marks a cut; print() shows it all)", indent)
	}
	p.Line("%s", closer)
}

// long adds text that may wrap, up to about a screen of it.
func (p *Screen) long(text string) {
	room := maxRows * p.width
	if len(text) <= room {
		p.Line("%s", text)
		return
	}
	p.Line("%s…", strings.ToValidUTF8(text[:room-1], ""))
	p.Styled(console.Faint, "… and %s more; print() shows it all", render.Bytes(int64(len(text)-room+1)))
}
