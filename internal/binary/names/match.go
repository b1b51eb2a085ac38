package names

import (
	"slices"
	"strings"
)

// Rank says how closely a query fits a name. Only the best matches count, so
// that a name that is spelled in full always means the function that has it.
type Rank uint8

// The ranks, from worst to best.
const (
	NoMatch Rank = iota
	// Disputed is a pasted template instance whose parameter types differ from
	// ours. Demanglers disagree on those of about one C++ symbol in two hundred.
	Disputed
	// Loose leaves out part of a signature: qualifiers, scopes of types, template arguments.
	Loose
	// Suffix leaves out only outer scopes, or has no signature.
	Suffix
	// Complete leaves out nothing but a return type and ABI tags.
	Complete
	// Verbatim is the text that nm -C prints.
	Verbatim
)

// Match ranks a name against the query.
func (q *Query) Match(n *Name) Rank {
	if q.hash != "" && !strings.Contains(n.Base, q.hash) {
		return NoMatch
	}
	if sameText(q.text, n.Text) || q.Symbol == n.Symbol {
		return Verbatim
	}
	rank := q.matchPath(n)
	if rank == NoMatch && q.pasted && q.isDisputed(n) {
		return Disputed
	}
	return rank
}

func (q *Query) isDisputed(n *Name) bool {
	if len(q.path) != len(n.Path) {
		return false
	}
	bare := Query{path: slices.Clone(q.path), anchored: true}
	for i, have := range n.Path {
		if want := &bare.path[i]; want.Args != "" && len(splitList(want.Params)) == len(splitList(have.Params)) {
			want.Params = have.Params
		}
	}
	return bare.matchPath(n) != NoMatch
}

func (q *Query) matchPath(n *Name) Rank {
	if len(q.path) == 0 {
		return NoMatch
	}
	rank, left := Complete, len(n.Path)
	for i := len(q.path) - 1; i >= 0; i-- {
		want := q.path[i]
		skipped := func(scope string) bool { return isTransparent(scope) && !sameText(want.Base, scope) }
		for left > 0 && left < len(n.Path) && skipped(n.Path[left-1].Base) {
			left, rank = left-1, min(rank, Suffix)
		}
		if left == 0 {
			return NoMatch
		}
		left--
		// binutils names a lambda's constructor or destructor after whatever it read last.
		have := n.Path[left].Base
		ofLambda := i > 0 && n.Forwarder && left == len(n.Path)-1 && strings.HasSuffix(have, "}")
		if ofLambda && (have[0] == '~') == strings.HasPrefix(want.Base, "~") {
			want.Base = have
		}
		if rank = min(rank, matchComponent(want, n.Path[left], n.Language)); rank == NoMatch {
			return NoMatch
		}
	}
	switch {
	case left > 0 && q.anchored:
		return NoMatch
	case rank == Loose && q.path.leaf().Params == "":
		return Suffix // without a signature, nothing says that a template is meant less
	case left > 0:
		return min(rank, Suffix)
	}
	return rank
}

// isTransparent recognises the namespaces that source code does not spell.
func isTransparent(scope string) bool {
	return scope == anonymousNamespace || scope == "__cxx11" || scope == "__1"
}

func matchComponent(want, have Component, language Language) Rank {
	if !sameText(want.Base, have.Base) || want.Pointer && !have.Pointer {
		return NoMatch
	}
	rank := min(matchArgs(want.Args, have.Args), matchParams(want, have, language), matchTrait(want.Trait, have.Trait))
	if want.Args == "" && language != CXX {
		// Only C++ lets a generic function share its name with another.
		rank = min(matchParams(want, have, language), matchTrait(want.Trait, have.Trait))
	}
	if want.Pointer != have.Pointer {
		return min(rank, Suffix)
	}
	return rank
}

func matchArgs(want, have string) Rank {
	switch {
	case sameText(want, have), isAnyArgs(want) && have != "":
		return Complete
	case want == "", have != "" && similarLists(want, have):
		return Loose
	}
	return NoMatch
}

func matchParams(want, have Component, language Language) Rank {
	switch {
	case want.Params == "" && have.Params == "":
		return Complete
	case want.Params == "":
		return Suffix
	case language != CXX && len(splitList(want.Params)) == 0:
		return Loose // malloc(), as a manual writes it
	case have.Params == "" || want.Qualifiers != "" && !sameText(want.Qualifiers, have.Qualifiers):
		return NoMatch
	case sameText(want.Params, have.Params) && sameText(want.Qualifiers, have.Qualifiers):
		return Complete
	case !similarLists(want.Params, have.Params):
		return NoMatch
	case sameText(want.Qualifiers, have.Qualifiers):
		return Suffix
	}
	return Loose
}

func matchTrait(want, have string) Rank {
	switch {
	case sameText(want, have):
		return Complete
	case want == "", similarTypes(want, have):
		return Suffix
	}
	return NoMatch
}
