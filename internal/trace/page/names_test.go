package page

import (
	"testing"
	"unicode/utf8"
)

func TestLongNamesAreShortened(t *testing.T) {
	const text = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	const scopes, method = "::Inline::Formatting::Context::Builder::Line::append", "/store.(*WriteAheadJournal).Append"
	for _, pair := range [][2]string{
		{"std::vector<int>::push_back(int const&)", "std::vector<int>::push_back(int const&)"},
		{"std::vector<" + text + " >::at(int) const", "std::vector<…>::at(int) const"},
		{"Log::operator<<(" + text + " const&)", "Log::operator<<(…)"},
		{"Key::operator<(" + text + " const&)", "Key::operator<(…)"},
		{"Ptr<" + text + " >::operator->()", "Ptr<…>::operator->()"},
		{"<Map<alloc::string::String, u64> as Drop>::drop::{{closure}}", "<Map<…> as Drop>::drop::{{closure}}"},
		{"WebCore::Layout" + scopes, "…" + scopes},
		{"example.com/a/rather/long/path" + method, "…om/a/rather/long/path" + method},
	} {
		whole, want := pair[0], pair[1]
		if got := newName(whole); got.Shown() != want || got.Whole != whole {
			t.Errorf("%s became %+v, want %s", whole, got, want)
		}
	}

	first, second := newName("Log::write("+text+" const&)"), newName("Log::write("+text+"&&)")
	keepApart([]*name{&first, &second})
	if first.Shown() == second.Shown() {
		t.Errorf("two overloads are both %s", first.Shown())
	}
}

func FuzzNames(f *testing.F) {
	f.Add("std::map<std::string, std::vector<int> >::operator[](std::string const&) [clone .cold]")
	f.Fuzz(func(t *testing.T, raw string) {
		if shown := newName(raw).Shown(); !utf8.ValidString(shown) || utf8.RuneCountInString(shown) > longestName {
			t.Errorf("%q became %q", raw, shown)
		}
	})
}
