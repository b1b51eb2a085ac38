package fetch

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// maxLength is far more than the kernel could fetch, and bounds the recursion.
const maxLength = 1024

// Parse reads an argument:
//
//	request = unary [":" type]
//	unary   = "*" unary | "&" unary | primary {"." name | "->" name | "[" [":"] (number | request) "]"}
//	primary = name | argN | $paramN | $retN | verbatim | ["len"] "(" unary ")" | ("+" | "-") number "(" unary ")"
func Parse(text string) (Request, error) {
	if len(text) > maxLength {
		return Request{}, fmt.Errorf("the expression has %d characters; keep it under %d", len(text), maxLength)
	}
	p := parser{rest: text}
	request := Request{Expr: p.unary()}
	if p.err == nil && p.accept(":") {
		t, err := ParseType(strings.TrimSpace(p.rest))
		request.Type = &t
		return request, err
	}
	if p.rest = strings.TrimSpace(p.rest); p.rest != "" {
		p.expected("its end")
	}
	return request, p.err
}

// parser keeps its first error, and goes on to the end without reading more.
type parser struct {
	rest string
	err  error
}

func (p *parser) expected(what string) {
	if p.err != nil {
		return
	}
	where := "at the end"
	if p.rest != "" {
		where = fmt.Sprintf("before %q", p.rest)
	}
	const forms = "n, p->size.w, buf[2], buf[:n], len(xs), arg0:s32 or +8(arg1):f32"
	p.err = fmt.Errorf("expected %s %s; write a form such as %s", what, where, forms)
	p.rest = ""
}

func (p *parser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " \t"), token)
	return found
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.expected(strconv.Quote(token))
	}
}

// take reads the longest run of characters that belong.
func (p *parser) take(belongs func(rune) bool) string {
	rest := strings.TrimLeftFunc(p.rest, belongs)
	taken := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return taken
}

func (p *parser) unary() *Expr {
	switch {
	case p.accept("*"):
		return &Expr{Op: Deref, Of: p.unary()}
	case p.accept("&"):
		return &Expr{Op: AddressOf, Of: p.unary()}
	}
	for e := p.primary(); ; {
		switch {
		case p.accept("."):
			e = &Expr{Op: Member, Text: p.word(), Of: e}
		case p.accept("->"):
			e = &Expr{Op: Member, Text: p.word(), Arrow: true, Of: e}
		case p.accept("["):
			e = p.brackets(e)
		default:
			return e
		}
	}
}

// plainNumber matches a number between brackets, which +8(p) is not.
var plainNumber = regexp.MustCompile(`^\s*[-+]?[0-9]\w*\s*(\]|$)`)

// brackets reads what follows "[".
func (p *parser) brackets(of *Expr) *Expr {
	defer p.expect("]")
	e := &Expr{Op: Index, Of: of}
	if !strings.HasPrefix(p.rest, "::") && p.accept(":") {
		e.Op = Bytes
	}
	if plainNumber.MatchString(p.rest) {
		e.Number = p.number(p.sign())
		if e.Op == Bytes && e.Number < 0 {
			p.expected("a length that is not negative")
		}
		return e
	}
	e.By = &Request{Expr: p.unary()}
	if p.accept(":") {
		t, err := ParseType(strings.TrimSpace(p.take(func(r rune) bool { return r != ']' })))
		e.By.Type, p.err = &t, cmp.Or(p.err, err)
	}
	return e
}

func (p *parser) primary() *Expr {
	switch {
	case p.accept("("):
		defer p.expect(")")
		return p.unary()
	case p.accept("len("):
		defer p.expect(")")
		return &Expr{Op: Length, Of: p.unary()}
	case strings.HasPrefix(p.rest, "$ret"):
		return result(p.word())
	case strings.IndexAny(p.rest, "+-") == 0:
		sign := p.sign()
		p.accept("u") // the kernel's mark for user memory, which is all that a uprobe reads
		offset := p.number(sign)
		p.expect("(")
		defer p.expect(")")
		return &Expr{Op: Offset, Number: offset, Of: p.unary()}
	case strings.IndexAny(p.rest, `%$@\`) == 0:
		text := p.take(func(r rune) bool {
			return r < unicode.MaxASCII && inWord(r) && r != '#' || strings.ContainsRune(`%@\+-`, r)
		})
		return numbered(text, "$param", Param, Verbatim)
	case strings.IndexAny(p.rest, "0123456789") == 0:
		p.expected("a name")
	}
	return numbered(p.name(), "arg", Argument, Name)
}

func result(text string) *Expr {
	if text == "$ret" || text == "$retval" {
		return &Expr{Op: Result}
	}
	return numbered(text, "$ret", Result, Name)
}

// numbered returns a step of the first kind if text is prefix and a number.
func numbered(text, prefix string, op, otherwise Op) *Expr {
	if digits, ok := strings.CutPrefix(text, prefix); ok {
		if n, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return &Expr{Op: op, Number: int64(n)}
		}
	}
	return &Expr{Op: otherwise, Text: text}
}

// inWord admits the marks in compilers' own names, such as ~r0 and args#1.
func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_$~#", r)
}

func (p *parser) word() string {
	p.accept("")
	word := p.take(inWord)
	if word == "" {
		p.expected("a name")
	}
	return word
}

// name reads a name with its scopes.
func (p *parser) name() (name string) {
	if !strings.HasPrefix(p.rest, "::") {
		name = p.word()
	}
	for p.accept("::") {
		name += "::" + p.word()
	}
	return name
}

func (p *parser) sign() string {
	if p.accept("-") {
		return "-"
	}
	p.accept("+")
	return ""
}

func (p *parser) number(sign string) int64 {
	before := p.rest
	n, err := strconv.ParseInt(sign+p.take(inWord), 0, 40)
	if err != nil {
		p.rest = before
		p.expected("a number")
	}
	return n
}
