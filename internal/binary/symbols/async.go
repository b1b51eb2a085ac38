package symbols

import (
	"slices"
	"strings"

	"probesh/internal/binary/code"
	"probesh/internal/binary/names"
)

// MakesFuture reports whether the Symbol is a Rust async fn, or another
// function that returns the future of an async block. Such a function only
// builds the future. Its body is a closure, which runs each time that is polled.
func (s *Symbol) MakesFuture() bool {
	name := s.Entries[0].Name
	if s.Kind != Function || name == nil || name.Language != names.Rust {
		return false
	}
	c := s.Binary.known.Load()
	if f := c.described(s.Address, name); f != nil && f.Typed() {
		result, _ := f.Result() // damaged DWARF shows nothing
		return result != nil && isFutureType(result.String())
	}
	return c.hasAsyncBody(name)
}

func isFutureType(spelled string) bool {
	outermost, _, _ := strings.Cut(spelled, "<")
	if strings.HasSuffix(outermost, "Pin") { // as #[async_trait] makes
		return strings.Contains(spelled, "future::Future")
	}
	return strings.Contains(outermost, "{async_")
}

// hasAsyncBody looks for a closure of the function that panics as only a future
// does: when it is polled again after its end.
func (c *catalog) hasAsyncBody(name *names.Name) bool {
	panicsIfResumed := func(t code.Transfer) bool {
		callee, _ := c.FunctionAt(t.Callee.Address)
		return strings.Contains(t.Callee.Name+callee.Name, "async_fn_resumed")
	}
	for _, k := range c.candidates(c.rows(name.Path.Leaf())) {
		if !strings.HasPrefix(k.name.Text, name.Text+"::{") {
			continue
		}
		f, err := c.program.FunctionAt(k.Value)
		if err == nil && slices.ContainsFunc(f.Transfers(k.Value), panicsIfResumed) {
			return true
		}
	}
	return false
}
