package repl

import (
	"strings"

	"probesh/internal/ui/lineedit"
)

// gatherer joins lines into whole statements.
type gatherer struct {
	code   string // the lines so far, each with its newline
	margin string // the first line's indentation: a paste may have some throughout
	block  bool   // the statement may go on, in an indented line or an else
	headed bool   // it ends in a colon, so a body must come next
	open   bool   // it is within brackets or a string, or after a backslash
}

// add takes input, and returns the statements that it completes.
func (g *gatherer) add(input lineedit.Line) []string {
	if !strings.Contains(input.Text, "\n") {
		return g.addLine(input)
	}
	// A recalled block is whole, so the blank line that ends it is implied.
	var done []string
	for text := range strings.SplitSeq(input.Text, "\n") {
		done = append(done, g.addLine(lineedit.Line{Text: text, More: true})...)
	}
	if g.open {
		return done
	}
	return append(done, g.flush()...)
}

// addLine may complete two statements, since a line at the margin ends the
// block before it.
func (g *gatherer) addLine(line lineedit.Line) []string {
	var done []string
	text := strings.TrimPrefix(line.Text, g.margin)
	content := strings.TrimLeft(text, " \t")
	isCode := content != "" && content[0] != '#'
	if g.block && !g.open {
		// A blank line in a paste is only a blank line.
		if content == "" && !line.More {
			return g.flush()
		}
		if word := firstWord(text); isCode && text == content && word != "else" && word != "elif" {
			if g.headed { // The body lacks its indentation, and must not run by itself.
				g.code += text
				return g.flush()
			}
			done = g.flush()
		}
	}
	if g.code == "" {
		if !isCode {
			return done
		}
		g.margin, text = strings.TrimSuffix(line.Text, content), content
	}
	g.code += text + "\n"
	s := scanCode(g.code)
	last := g.code[s.end-1]
	g.open = s.quote != "" || len(s.brackets) > 0 || last == '\\' && s.end == len(g.code)-1
	g.headed = !g.open && last == ':'
	g.block = g.block || g.headed || !g.open && firstWord(g.code) == "if"
	if !g.open && !g.block {
		done = append(done, g.flush()...)
	}
	return done
}

// flush returns the statement so far, whole or not, and starts afresh.
func (g *gatherer) flush() []string {
	code := strings.TrimRight(g.code, " \t\n")
	*g = gatherer{}
	if code == "" {
		return nil
	}
	return []string{code + "\n"}
}

func firstWord(text string) string {
	return strings.TrimSuffix(text, strings.TrimLeftFunc(text, isNameRune))
}
