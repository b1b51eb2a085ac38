package allocators

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"probesh/internal/binary/symbols"
)

// Entry is an allocator's function in a file.
type Entry struct {
	Function
	// Name is the linker's. Symbol may go by another name of the same code.
	Name   string
	Symbol *symbols.Symbol
}

// passedOver matches the files whose allocators are not the program's: the C++ libraries,
// whose operators call malloc, and glibc's loader, which has a malloc for its own start.
var passedOver = regexp.MustCompile(`^(libstdc\+\+\.so|libc\+\+(abi)?\.so|ld-linux|ld-2\.)`)

// Names returns the names of the allocator's functions in a file, or none if it has no allocator.
func Names(file *symbols.Binary, prefixes []string) ([]string, error) {
	if passedOver.MatchString(filepath.Base(file.File.Path)) {
		return nil, nil
	}
	names, err := file.Defined(nameParts...)
	names = slices.DeleteFunc(names, func(name string) bool {
		_, known := Lookup(name, prefixes)
		return !known
	})
	// A lone reallocarray or mmap is a wrapper for systems that lack it.
	if !HasMalloc(names) {
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "_Z") })
	}
	return names, err
}

// HasMalloc reports whether what Names found is more than C++'s operators.
func HasMalloc(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.Contains(name, "malloc") || strings.HasSuffix(name, "calloc") || strings.HasPrefix(name, "mi_")
	})
}

// Find returns the allocator's functions in a file, each once, however many names it has.
func Find(library *symbols.Library, file *symbols.Binary, prefixes []string) ([]Entry, error) {
	names, err := Names(file, prefixes)
	if err != nil {
		return nil, err
	}
	isOperator := func(name string) int { return strings.Count(name, "_Z") }
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Or(isOperator(a)-isOperator(b), len(a)-len(b)) })
	var entries []Entry
	for _, name := range names {
		found, err := library.List(file.File.Path, name, symbols.ListOptions{Debug: file.DebugPlace(), Quiet: true})
		if err != nil {
			return nil, err
		}
		function, _ := Lookup(name, prefixes)
		for _, symbol := range found {
			isKnown := slices.ContainsFunc(entries, func(e Entry) bool { return e.Symbol.Offset == symbol.Offset })
			isMember := strings.Contains(symbol.Name, "::") || strings.Contains(symbol.Name, ".")
			if !isKnown && !isMember {
				entries = append(entries, Entry{function, name, symbol})
			}
		}
	}
	return entries, nil
}

// messages are texts that an allocator leaves in a program, even one that is stripped.
var messages = [...]struct{ allocator, text string }{
	{"jemalloc", "<jemalloc>: "}, {"mimalloc", "mimalloc: warning"}, {"tcmalloc", "tcmalloc: allocation failed"},
}

// scriptTools are often static and stripped, and serve wrapper scripts: nobody is after their leaks.
var scriptTools = []string{"busybox", "ldconfig", "ldconfig.real"}

// Hidden says why a file may have an allocator that Names cannot find, or returns "".
func Hidden(file *symbols.Binary, names []string) (why string, err error) {
	defer file.File.Guard(&err)()
	base := filepath.Base(file.File.Path)
	if HasMalloc(names) || strings.Contains(base, ".so") || slices.Contains(scriptTools, base) {
		return "", nil
	}
	needs, err := file.File.Dependencies()
	isStatic := len(needs.Needed) == 0 && needs.Name == ""
	const advice = ", so its allocator cannot be found; give its debug file with --debug"
	switch {
	case isStatic && file.IsGo():
		return "is a Go program, whose heap has a garbage collector and no malloc; use Go's heap profile", err
	case !file.IsStripped():
		return "", err
	case isStatic:
		return "is static and stripped" + advice, err
	}
	for _, message := range messages {
		if bytes.Contains(file.File.Contents(), []byte(message.text)) {
			return "has " + message.allocator + " linked in and is stripped" + advice, err
		}
	}
	return "", err
}
