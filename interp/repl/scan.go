package repl

import "strings"

// scan is what is still open at the end of some code. Starlark's parser cannot
// say, as it reads only what is whole.
type scan struct {
	brackets []bracket // outermost first
	quote    string    // the delimiter of a string that is open, or ""
	content  int       // where that string's content starts
	comment  bool      // the code ends within a comment
	end      int       // just past the last thing that is not a comment or space
}

// bracket is an opening bracket at some offset, and the commas directly within it.
type bracket struct {
	at     int
	commas []int
}

func scanCode(code string) scan {
	var s scan
	for i := 0; i < len(code); i++ {
		switch c := code[i]; {
		case s.comment:
			s.comment = c != '\n'
			continue
		case s.quote != "":
			i = s.inString(code, i)
		case c == '#':
			s.comment = true
			continue
		case c == ' ' || c == '\t' || c == '\n':
			continue
		case c == '"' || c == '\'':
			s.quote = code[i : i+1]
			if triple := strings.Repeat(s.quote, 3); strings.HasPrefix(code[i:], triple) {
				s.quote = triple
			}
			i += len(s.quote) - 1
			s.content = i + 1
		default:
			s.punctuation(c, i)
		}
		s.end = min(i+1, len(code))
	}
	return s
}

// inString reads on from i within a string, and returns the last offset it took.
func (s *scan) inString(code string, i int) int {
	switch {
	case code[i] == '\\':
		return i + 1
	case strings.HasPrefix(code[i:], s.quote):
		i += len(s.quote) - 1
		s.quote = ""
	case code[i] == '\n' && len(s.quote) == 1:
		// No further line can mend this, so nothing is left to wait for.
		s.quote, s.brackets = "", nil
	}
	return i
}

func (s *scan) punctuation(c byte, at int) {
	last := len(s.brackets) - 1
	switch {
	case c == '(' || c == '[' || c == '{':
		s.brackets = append(s.brackets, bracket{at: at})
	case last < 0:
	case c == ')' || c == ']' || c == '}':
		s.brackets = s.brackets[:last]
	case c == ',':
		s.brackets[last].commas = append(s.brackets[last].commas, at)
	}
}
