// check.star explains the comments.
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

#include <string>
#include <string_view>
#include <vector>
#if __has_include(<memory_resource>) && _GLIBCXX_USE_CXX11_ABI
#include <memory_resource>
#else // an allocator with a state of its own stands in
#define OWN_POOL
#endif

const void *volatile escape;

template <class T> struct Tagged : std::allocator<T> {
    long tag[2] = {7, 7};
    Tagged() = default;
    template <class U> Tagged(const Tagged<U> &) {}
    template <class U> struct rebind { using other = Tagged<U>; };
};
using TaggedString = std::basic_string<char, std::char_traits<char>, Tagged<char>>;
#ifdef OWN_POOL
using Pooled = TaggedString;
#else
using Pooled = std::pmr::string;
#endif

//: passed {"copy": ["tea", "too long for the inline buffer", ""], "ref": ["tea", "too long for the inline buffer", ""]}
//: passed {"moved": ["tea", "too long for the inline buffer", ""], "pointer": ["tea", "too long for the inline buffer", null]}
//: passed {"view": ["tea", "too long for the inline buffer", ""], "ref:string": ["tea", "too long for the inline buffer", ""]}
//: passed {"len(ref)": [3, 30, 0], "len(*pointer)": [3, 30, null]}
APART void passed(std::string copy, const std::string &ref, std::string &&moved, const std::string *pointer,
                  std::string_view view) {
    escape = &copy, escape = &ref, escape = &moved, escape = pointer, escape = view.data() + view.size();
}

//: allocated {"pooled": ["tea", "too long for the inline buffer", ""], "tagged": ["tea", "too long for the inline buffer", ""]}
//: allocated {"list[1]": ["tea", "too long for the inline buffer", ""], "list[2]": [null, null, null]}
//! allocated {"wide:string": "wide characters"}
APART void allocated(const Pooled &pooled, const TaggedString &tagged, const std::vector<std::string> &list,
                     const std::wstring &wide) {
    escape = &pooled, escape = &tagged, escape = &list, escape = &wide;
}

//: made {"retval": ["tea", "too long for the inline buffer", ""]}
APART std::string made(const char *text) { return text; }

int main() {
    for (const char *text : {"tea", "too long for the inline buffer", ""}) {
        std::string s = made(text);
        passed(s, s, std::string(s), *text ? &s : nullptr, s);
        allocated(text, text, {"first", text}, L"wide");
    }
}
