package console

import "github.com/fatih/color"

// Style is the part that a piece of text plays, which decides its colour.
type Style color.Attribute

// The styles use only the basic colours, which suit dark and light themes.
const (
	Strong  = Style(color.Bold)
	Faint   = Style(color.Faint)
	Accent  = Style(color.FgCyan)
	Good    = Style(color.FgGreen)
	Warning = Style(color.FgYellow)
	Failure = Style(color.FgRed)
)

// Palette colours text. The zero Palette leaves it plain.
type Palette struct{ Enabled bool }

// Paint returns text in the given style.
func (p Palette) Paint(style Style, text string) string {
	if !p.Enabled || text == "" {
		return text
	}
	c := color.New(color.Attribute(style))
	c.EnableColor() // The library looks only at standard output.
	return c.Sprint(text)
}
