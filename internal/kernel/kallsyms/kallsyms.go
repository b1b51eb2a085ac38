// Package kallsyms names the running kernel's functions.
package kallsyms

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Table is the kernel's functions, in the order of their addresses.
type Table []symbol

type symbol struct {
	address uint64
	name    string
}

// Load reads the table, which takes root.
func Load() (Table, error) {
	text, err := os.ReadFile("/proc/kallsyms")
	if err != nil {
		return nil, err
	}
	table := Parse(string(text))
	if len(table) == 0 {
		return nil, errors.New("/proc/kallsyms hides the addresses; set the sysctl kernel.kptr_restrict to 1")
	}
	return table, nil
}

// Parse reads lines of an address, a letter for the kind, a name, and perhaps a module.
func Parse(text string) (table Table) {
	for line := range strings.Lines(text) {
		digits, rest, _ := strings.Cut(line, " ")
		kind, name, _ := strings.Cut(rest, " ")
		address, _ := strconv.ParseUint(digits, 16, 64)
		// What follows a dot tells a compiler's copies of a function apart.
		if end := strings.IndexAny(name, ".\t\n"); end >= 0 {
			name = name[:end]
		}
		isCode := strings.EqualFold(kind, "t") || strings.EqualFold(kind, "w")
		if address != 0 && isCode && name != "" && !strings.HasPrefix(name, "__pfx_") {
			table = append(table, symbol{address, name})
		}
	}
	slices.SortStableFunc(table, func(a, b symbol) int { return cmp.Compare(a.address, b.address) })
	return table
}

// NameAt names the function at an address, or returns "" for code that came after the table was read.
func (t Table) NameAt(address uint64) string {
	const longestFunction = 64 << 10
	next := sort.Search(len(t), func(i int) bool { return t[i].address > address })
	if next == 0 || address-t[next-1].address > longestFunction {
		return ""
	}
	return t[next-1].name
}
