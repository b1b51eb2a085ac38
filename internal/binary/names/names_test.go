package names

import (
	"slices"
	"strings"
	"testing"
)

// Symbols as gcc, clang and rustc write them.
const (
	method      = "_ZN2ns3Foo3barEiRKNS_3BazE"
	constMethod = "_ZNK2ns3Foo3getEv"
	twiceInt    = "_Z5twiceIiET_S0_"
	lambda      = "_ZZ4mainENKUliE_clEi"
	legacyRust  = "_ZN4prog5meter5widen17h0123456789abcdefE"
	v0Rust      = "_RINvNtCs1234_4prog5meter5widenhEB4_"
	traitMethod = "_ZN43_$LT$prog..Square$u20$as$u20$prog..Area$GT$4area17h0123456789abcdefE"
	takesString = "_Z4showRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEm"
)

var spelled = []struct{ symbol, full, generic string }{
	{"malloc", "malloc", "malloc"},
	{"blend.constprop.0.isra.0", "blend", "blend"},
	{"work._omp_fn.0", "work._omp_fn.0", "work._omp_fn.0"},
	{"_RAISE_ERROR", "_RAISE_ERROR", "_RAISE_ERROR"},
	{method, "ns::Foo::bar(int, ns::Baz const&)", "ns::Foo::bar"},
	{constMethod + ".isra.0", "ns::Foo::get() const", "ns::Foo::get"},
	{twiceInt, "twice<int>(int)", "twice"},
	{"_Z4pickIiEPFvcET_", "pick<int>(int)", "pick"},
	{"_ZN3VecIiEixEm", "Vec<int>::operator[](unsigned long)", "Vec::operator[]"},
	{"_ZlsIiEvR1AT_", "operator<< <int>(A&, int)", "operator<<"},
	{"_ZNK1AcvPKcEv", "A::operator char const*() const", "A::operator char const*"},
	{"_Znam", "operator new[](unsigned long)", "operator new[]"},
	{"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step()", "(anonymous namespace)::step"},
	{"_Z4nameB5cxx11v", "name()", "name"},
	{"_ZThn16_N4Both4turnEi", "Both::turn(int)", "Both::turn"},
	{lambda, "main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"},
	{legacyRust + ".llvm.123", "prog::meter::widen", "prog::meter::widen"},
	{v0Rust, "prog::meter::widen::<u8>", "prog::meter::widen"},
	{traitMethod, "<prog::Square as prog::Area>::area", "<prog::Square as prog::Area>::area"},
}

func TestEverySpellingFindsItsSymbol(t *testing.T) {
	for _, c := range spelled {
		n := Parse(c.symbol)
		if n.Full() != c.full || n.Generic() != c.generic {
			t.Errorf("%s is %q and %q, want %q and %q", c.symbol, n.Full(), n.Generic(), c.full, c.generic)
		}
		for _, typed := range []string{n.Symbol, n.Text, n.Full(), n.Short(), n.Generic(), n.AllInstances()} {
			q := ParseQuery(typed)
			absent := slices.ContainsFunc(q.Needles(), func(needle string) bool { return !strings.Contains(c.symbol, needle) })
			if q.Match(n) == NoMatch || !q.MayMatch(c.symbol) || absent {
				t.Errorf("%q does not find %s (needles %q)", typed, c.symbol, q.Needles())
			}
		}
	}
}

func TestRanks(t *testing.T) {
	for _, c := range []struct {
		typed, symbol string
		want          Rank
	}{
		{"ns :: Foo::bar( int,ns::Baz const & )", method, Verbatim},
		{"Foo::bar", method, Suffix},
		{"bar(int, const Baz&)", method, Suffix},
		{"void Foo::bar(int32_t, const ns::Baz &)", method, Suffix},
		{"oo::bar", method, NoMatch},
		{"::Foo::bar", method, NoMatch},
		{"bar(int)", method, NoMatch},
		{"bar(int, other::Baz const&)", method, NoMatch},
		{"bar(int, Baz&)", method, NoMatch},
		{"bar(int, ns::Baz const&) const", method, NoMatch},
		{"get(void) const", constMethod, Suffix},
		{"get()", constMethod, Loose},
		{"show(const std::string&, std::size_t)", takesString, Suffix},
		{"twice<int>(int)", twiceInt, Complete},
		{"twice(int)", twiceInt, Loose},
		{"twice<char>", twiceInt, NoMatch},
		{"int twice<int>(other)", twiceInt, Disputed},
		{"twice<int>(char)", twiceInt, NoMatch},
		{"main::{lambda()#1}::~shared_ptr()", "_ZZ4mainENUlvE_D2Ev", Complete},
		{"malloc()", "malloc", Loose},
		{"prog::meter::widen::h0123456789abcdef", legacyRust, Verbatim},
		{"prog::meter::widen::hfedcba9876543210", legacyRust, NoMatch},
		{"prog::meter::widen", v0Rust, Complete},
		{"Square::area", traitMethod, Suffix},
		{"<Square as Shape>::area", traitMethod, NoMatch},
	} {
		if got := ParseQuery(c.typed).Match(Parse(c.symbol)); got != c.want {
			t.Errorf("%q ranks %d against %s, want %d", c.typed, got, c.symbol, c.want)
		}
	}
}

func TestGoNames(t *testing.T) {
	n := ParseGo("gopkg.in/yaml%2ev3.(*List[go.shape.struct { a.b int }]).Push.abi0")
	for typed, want := range map[string]bool{
		"yaml.v3.(*List).Push": true, "List.Push": true, "(*List[...]).Push": true, "Push": true,
		n.Generic(): true, n.Text: true,
		"ist.Push": false, "(*List[int]).Push": false, "List": false,
	} {
		if got := ParseQuery(typed).Match(n) != NoMatch; got != want {
			t.Errorf("%q matches: %v, want %v", typed, got, want)
		}
	}
}

func TestSuffixes(t *testing.T) {
	for symbol, want := range map[string]Suffixes{
		"f.cold":                 {Cold: true},
		"f.cold.1":               {Cold: true},
		"f.part.0.constprop.0":   {Part: true, Clone: true},
		"f.lto_priv.1.isra.0":    {Clone: true, Unique: ".lto_priv.1"},
		"f.2":                    {Unique: ".2"},
		"f.2.constprop.0":        {Clone: true, Unique: ".2"},
		"f.__uniq.12.llvm.34":    {Unique: ".__uniq.12.llvm.34"},
		"f.avx2.0":               {Clone: true},
		"f.resolver":             {Resolver: true},
		"f.arch_x86_64_v3.cold":  {Clone: true, Cold: true},
		"f.specialized.1.cold.2": {Clone: true, Cold: true},
	} {
		if n := Parse(symbol); n.Base != "f" || n.Suffixes != want {
			t.Errorf("%s is %s with %+v, want %+v", symbol, n.Base, n.Suffixes, want)
		}
	}
}

func TestInstancesKeepOverloadsApart(t *testing.T) {
	for _, c := range []struct {
		symbols []string
		want    []int
	}{
		// Vec<int> and Vec<char>, each with push(T const&) and push(T&&).
		{[]string{"_ZN3VecIiE4pushERKi", "_ZN3VecIiE4pushEOi", "_ZN3VecIcE4pushEOc", "_ZN3VecIcE4pushERKc"},
			[]int{0, 1, 1, 0}},
		// at(int), whether or not T is int too.
		{[]string{"_ZN3VecIiE2atEi", "_ZN3VecIcE2atEi"}, []int{0, 0}},
		// f(T) and f(T*).
		{[]string{"_Z1fIiEvT_", "_Z1fIcEvPT_", "_Z1fIPdEvT_"}, []int{0, 1, 0}},
		// log(Args...), with one argument and with two.
		{[]string{"_Z3logIJiEEvDpT_", "_Z3logIJcdEEvDpT_"}, []int{0, 0}},
	} {
		var family []*Name
		for _, symbol := range c.symbols {
			family = append(family, Parse(symbol))
		}
		if got := Instances(family); !slices.Equal(got, c.want) {
			t.Errorf("%s are functions %v, want %v", c.symbols, got, c.want)
		}
	}
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		pattern, symbol string
		want            bool
	}{
		{"ns::*::ba[rz]", method, true},
		{"ns::*::ba[!r]", method, false},
		{"_Z*3bar*", method, true},
		{"*(int, *", method, true},
		{"Foo::b*", method, false},
		{"twice", twiceInt, true},
		{"*operator[]", "_ZN3VecIiEixEm", true},
		{`*char const\*`, "_ZNK1AcvPKcEv", true},
		{"*std::alloc*", takesString, true},
		{"bl?nd", "blend.constprop.0", true},
	} {
		glob, err := ParseGlob(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		absent := slices.ContainsFunc(glob.Needles(), func(needle string) bool { return !strings.Contains(c.symbol, needle) })
		if got := glob.Match(Parse(c.symbol)) && !absent; got != c.want {
			t.Errorf("%q matches %s: %v, want %v", c.pattern, c.symbol, got, c.want)
		}
	}
}

// Any text, as a symbol or as what a person typed, is taken without a panic or
// a hang, and a symbol's own name matches it.
func FuzzNames(f *testing.F) {
	for _, c := range spelled {
		f.Add(c.symbol, c.full)
	}
	f.Add("main.(*T[go.shape.int]).M", "<a as b>::operator<(x[abi:")
	f.Fuzz(func(t *testing.T, symbol, typed string) {
		q := ParseQuery(typed)
		q.MayMatch(symbol)
		q.Whole().Unsigned().Needles()
		outline, complete := Outline(symbol, nil)
		partial := ParsePartial(typed)
		partial.NeedsMore(symbol, outline)
		partial.Next(outline, complete)
		partial.NextGo(symbol)
		for _, n := range []*Name{Parse(symbol), ParseGo(symbol)} {
			q.Match(n)
			n.Params()
			Instances([]*Name{n, Parse(typed)})
			if glob, err := ParseGlob(typed); err == nil {
				glob.Match(n)
			}
			if own := ParseQuery(symbol); own.Symbol == symbol && own.hash == "" && own.Match(n) != Verbatim {
				t.Errorf("%q does not match itself", symbol)
			}
		}
	})
}
