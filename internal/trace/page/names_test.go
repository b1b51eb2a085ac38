package page

import (
	"testing"
	"unicode/utf8"
)

func TestLongNamesAreShortened(t *testing.T) {
	const text = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	for whole, want := range map[string]string{
		"std::vector<int>::push_back(int const&)":                             "std::vector<int>::push_back(int const&)",
		"std::vector<" + text + " >::at(int) const":                           "std::vector<…>::at(int) const",
		"Log::operator<<(" + text + " const&)":                                "Log::operator<<(…)",
		"Key::operator<(" + text + " const&)":                                 "Key::operator<(…)",
		"Ptr<" + text + " >::operator->()":                                    "Ptr<…>::operator->()",
		"<Map<alloc::string::String, u64> as Drop>::drop::{{closure}}":        "<Map<…> as Drop>::drop::{{closure}}",
		"WebCore::Layout::Inline::Formatting::Context::Builder::Line::append": "…::Inline::Formatting::Context::Builder::Line::append",
		"example.com/a/rather/long/path/store.(*WriteAheadJournal).Append":    "…om/a/rather/long/path/store.(*WriteAheadJournal).Append",
	} {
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
