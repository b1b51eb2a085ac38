package names

import "strings"

// Suffixes is what a compiler says by adding to a symbol's name.
type Suffixes struct {
	// Clone marks a specialised copy of the function, which callers enter.
	Clone bool
	// Cold marks code that was moved out of the function's body, and that it jumps to.
	Cold bool
	// Part marks the rest of a function that was split so that its start can be inlined.
	Part bool
	// Resolver marks the code that chooses among a function's versions for different processors.
	Resolver bool
	// Unique is the suffix that keeps apart different functions of one name.
	Unique string
}

// Fragment reports whether the symbol is a piece of a function, not an entry.
func (s Suffixes) Fragment() bool { return s.Cold || s.Part }

// Numbered reports whether the name was made unique by a bare number, as GCC
// does for a nested function.
func (s Suffixes) Numbered() bool { return len(s.Unique) > 1 && isDigit(s.Unique[1]) }

// CloneMarks returns texts of which an optimiser's clone has one in its name.
func CloneMarks() []string { return []string{".constprop.", ".isra.", ".specialized."} }

// splitSuffixes removes the known suffixes from the end of a symbol.
func splitSuffixes(symbol string) (base string, s Suffixes) {
	base = symbol
	for {
		rest, word, ok := cutLastWord(base)
		if !ok {
			return base, s
		}
		if isNumber(word) {
			before, kind, ok := cutLastWord(rest)
			if ok && !hasRustHash(rest) {
				rest, word = before, kind
			} else {
				word = ""
			}
		}
		if !s.note(word, base[len(rest):]) {
			return base, s
		}
		base = rest
	}
}

// note records one suffix, given its word without the number, and reports
// whether it is a known one.
func (s *Suffixes) note(word, whole string) bool {
	switch word {
	case "cold", "eh", "__part":
		s.Cold = true
	case "part":
		s.Part = true
	case "constprop", "isra", "clone", "specialized", "argprom", "argelim", "localalias", "ifunc":
		s.Clone = true
	case "resolver":
		s.Resolver = true
	case "", "lto_priv", "llvm", "__uniq":
		s.Unique = whole + s.Unique
	default:
		// A nested function's own number comes before that of its clone.
		if !isNumber(word) && !isProcessorTarget(word) {
			return false
		}
		s.Clone = true
	}
	return true
}

// isProcessorTarget recognises the suffixes of target_clones and of function multiversioning.
func isProcessorTarget(word string) bool {
	for _, prefix := range []string{
		"default", "arch_", "avx", "sse", "ssse", "fma", "bmi", "popcnt", "mmx", "aes", "pclmul", "_M",
	} {
		if strings.HasPrefix(word, prefix) {
			return true
		}
	}
	return false
}

func cutLastWord(symbol string) (rest, word string, ok bool) {
	dot := strings.LastIndexByte(symbol, '.')
	if dot <= 0 || dot == len(symbol)-1 || hasRustHash(symbol) {
		return symbol, "", false
	}
	return symbol[:dot], symbol[dot+1:], true
}

// SplitVersion separates name@VERSION or name@@VERSION, as a full symbol table spells them.
func SplitVersion(symbol string) (name, version string, isDefault bool) {
	name, version, _ = strings.Cut(symbol, "@")
	if name == "" || strings.ContainsAny(version, "/(") {
		return symbol, "", true
	}
	version, doubled := strings.CutPrefix(version, "@")
	return name, version, doubled || version == ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// ColdOwner returns the symbol out of whose body a .cold symbol was moved.
func ColdOwner(symbol string) (owner string, ok bool) {
	owner, word, _ := cutLastWord(symbol)
	if isNumber(word) {
		owner, word, _ = cutLastWord(owner)
	}
	return owner, word == "cold"
}
