package names

import (
	"slices"
	"strconv"
	"strings"
)

// Query is a function's name as a person typed it.
type Query struct {
	// Symbol is the text as a linker's name, to be compared as it stands.
	Symbol string
	// Where is what followed an @: a version, a source file or a file offset.
	Where string

	text     string // without Where, suffixes and a Rust hash
	suffix   string // ".constprop.0", typed in either of its spellings
	hash     string
	path     Path
	anchored bool // it began with ::, so it names every scope
	thunk    bool
	mangled  bool
	pasted   bool // it has a return type or a local name, which only a demangler writes
}

// ParseQuery never fails: text that makes no sense matches nothing.
func ParseQuery(typed string) *Query {
	q := &Query{}
	q.Symbol, q.Where, _ = strings.Cut(strings.TrimSpace(typed), "@")
	q.Symbol, q.Where = strings.TrimSpace(q.Symbol), strings.TrimSpace(strings.TrimPrefix(q.Where, "@"))
	if n := Parse(q.Symbol); n.Language != C {
		q.text, q.path, q.suffix, q.thunk, q.anchored = n.Text, n.Path, q.Symbol[len(n.Base):], n.Thunk, true
		if q.mangled = true; hasRustHash(n.Base) {
			q.hash = n.Base
		}
		return q
	}
	q.text, q.suffix = cutCloneNotes(q.Symbol)
	if at := strings.LastIndex(q.text, "::"); at > 0 && isRustHash(q.text[at+2:]) {
		q.text, q.hash = q.text[:at], q.text[at+2:]
	}
	q.parsePath()
	return q
}

func (q *Query) parsePath() {
	text := q.text
	if _, function, ok := strings.Cut(text, " thunk to "); ok {
		text, q.thunk = function, true
	}
	text, q.anchored = strings.CutPrefix(text, "::")
	if indexOutsideGroups(text, ".") >= 0 && !strings.Contains(text, "::") {
		q.path = parseGoPath(text)
	} else if q.path = parsePath(text); wrapsName(q.path.leaf()) {
		// The name is not where it usually is, so only the whole text can match.
		q.path = nil
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, " ::", "::"), ":: ", "::")
	space := indexOutsideGroups(text, " ")
	q.pasted = strings.Contains(text, ")::") || space > 0 && space < strings.LastIndex(text, q.Leaf())
}

// wrapsName recognises the end of "R (*f(int))(char)" or "R (&f())[4]", where
// the return type wraps around the name, or a note in square brackets.
func wrapsName(c Component) bool { return c.Base == "" || c.Base[0] == '(' || c.Base[0] == '[' }

// cutCloneNotes turns nm's trailing "[clone .isra.0] [clone .cold]" back into
// the symbol's suffix. Unknown ones stay, as they are part of the name.
func cutCloneNotes(text string) (rest, suffix string) {
	for {
		at := strings.LastIndex(text, "[clone ")
		if at < 0 || !strings.HasSuffix(text, "]") {
			return text, suffix
		}
		note := strings.TrimSpace(text[at+len("[clone ") : len(text)-1])
		if base, _ := splitSuffixes("f" + note); base != "f" {
			return text, suffix
		}
		text, suffix = strings.TrimSpace(text[:at]), note+suffix
	}
}

// Whole returns the query for the function that a C clone or fragment, named
// with its suffix, belongs to. Any other query already matches all of its function.
func (q *Query) Whole() *Query {
	base, _ := splitSuffixes(q.Symbol)
	if q.mangled || base == q.Symbol {
		return q
	}
	return &Query{Symbol: q.Symbol, Where: q.Where, text: base, path: Path{{Base: base}}, anchored: true}
}

// Singles reports whether the query spells out this very symbol, and not just
// its function: by its linker name, its suffix, or as a thunk.
func (q *Query) Singles(n *Name) bool {
	if n.Symbol == q.Symbol {
		return n.Symbol != n.Base || n.Language == CXX || n.Language == Rust
	}
	return (q.suffix != "" || q.thunk) && !q.mangled && q.thunk == n.Thunk && q.suffix == n.Symbol[len(n.Base):]
}

// Leaf returns the function's own name, without its scopes.
func (q *Query) Leaf() string { return q.path.Leaf() }

// LeafIsCertain reports whether every match has the query's Leaf. That is not
// so with a suffix, a lambda, or a description such as "TLS init function for x".
func (q *Query) LeafIsCertain() bool {
	return q.Leaf() != "" && !strings.ContainsAny(q.Symbol, ".{") && !strings.Contains(q.text, " for ")
}

// Templated reports whether the query gives template arguments, and so names
// only some instances.
func (q *Query) Templated() bool { return q.path.Templated() && !q.AllInstances() }

// AllInstances reports whether the query has <...> or [...], which asks for
// every instance of the template that it matches.
func (q *Query) AllInstances() bool {
	return slices.ContainsFunc(q.path, func(c Component) bool { return isAnyArgs(c.Args) })
}

func isAnyArgs(args string) bool { return sameText(inside(args), anyArgs) }

// Unsigned returns the query without its signature and template arguments.
func (q *Query) Unsigned() *Query {
	bare := &Query{anchored: q.anchored}
	for _, c := range q.path {
		bare.path = append(bare.path, Component{Base: c.Base})
	}
	return bare
}

// Offset returns the file offset in Where, if that is what it holds.
func (q *Query) Offset() (uint64, bool) {
	digits, ok := strings.CutPrefix(q.Where, "0x")
	offset, err := strconv.ParseUint(digits, 16, 64)
	return offset, ok && err == nil
}

// Needles returns texts that the symbol of every match contains, so that a
// table can be searched without demangling it. Only the first need be in a C
// symbol, since a nested function's does not name what it is nested in.
func (q *Query) Needles() []string {
	var needles []string
	for _, c := range slices.Backward(q.path) {
		for _, word := range words(c.Base) {
			if survivesMangling(word) && !isVocabulary(word) {
				needles = append(needles, word)
			}
		}
	}
	if len(needles) == 0 && len(q.path) == 1 && isIdentifier(q.Leaf()) && q.Leaf() == q.text {
		return []string{q.text}
	}
	if len(q.path) == 0 {
		needles = literalWords(q.text)
	}
	return needles
}

// MayMatch is a quick test on a symbol, to spare most of them the demangler.
func (q *Query) MayMatch(symbol string) bool {
	if !isIdentifier(q.Leaf()) || !Mangled(symbol) || symbol == q.Symbol {
		return true
	}
	var room [8]string
	outline, complete := Outline(symbol, room[:0])
	return !complete || outline[len(outline)-1] == q.Leaf()
}

func isIdentifier(text string) bool {
	word, _ := cutWord(text)
	return word != "" && word == text
}

// survivesMangling is false for numbers, and for what Rust encodes as Punycode.
func survivesMangling(word string) bool {
	return !isDigit(word[0]) && !strings.ContainsFunc(word, func(r rune) bool { return r >= 0x80 })
}

// vocabulary holds the words that a demangler prints for codes, and that a
// mangled name therefore does not contain.
const vocabulary = ` std allocator basic_string string char_traits basic_istream basic_ostream basic_iostream
 istream ostream iostream void bool char wchar_t char8_t char16_t char32_t
 short int long signed unsigned float double __int128 __float128 _Float16 _Complex
 const volatile restrict auto decltype nullptr noexcept throw sizeof alignof true false typename __vector
 operator new delete co_await anonymous namespace lambda unnamed type parm default arg abi clone
 non virtual covariant return thunk to for TLS init wrapper function transaction global constructors destructors keyed
 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 str as dyn mut fn unsafe extern closure shim `

func isVocabulary(word string) bool {
	return strings.Contains(vocabulary, " "+word+" ") || strings.Contains(vocabulary, " "+word+"\n")
}

// String returns the query as it was typed.
func (q *Query) String() string {
	if q.Where != "" {
		return q.Symbol + "@" + q.Where
	}
	return q.Symbol
}

// Depth returns how many scopes and names the query spells.
func (q *Query) Depth() int { return len(q.path) }

// Singular reports whether the query can only mean a symbol that it [Query.Singles] out.
func (q *Query) Singular() bool { return q.suffix != "" || q.thunk || q.mangled }

// Scopes returns the names that the query spells before the function's own.
func (q *Query) Scopes() []string {
	var scopes []string
	for _, c := range q.path[:max(len(q.path)-1, 0)] {
		scopes = append(scopes, c.Base)
	}
	return scopes
}
