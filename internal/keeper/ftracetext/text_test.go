package ftracetext

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

var filters = map[string]string{
	"p->size > 4 and p != 0":                 "B > 4 && A != 0",
	"+8(arg2):s32<-1 or common_pid==0x10":    "C < -1 || common_pid == 16",
	`p == "p or p" `:                         `A == "p or p"`,
	"not (p == True)":                        "!(A == 1)",
	"!p&4&&(retval<=010||((*p).a>=0))":       "!(A & 4) && (retval <= 8 || D >= 0)",
	`comm ~ '1"*' or name.ustring ~ "!a?"`:   `comm ~ '[1]"*' || name.ustring ~ "!a?"`,
	"site.function == f.cold&&cpu&CPUS{1-3}": "site.function == f.cold && cpu & CPUS{1-3}",
	"0":                                      "",
	"p >":                                    "expected a whole number or quoted text at the end",
	"p > 1.5":                                `expected a whole number or quoted text before "1.5"`,
	"p && p":                                 `expected a comparison, such as == or >, before "&& p"`,
	"(p > 1":                                 `expected ")" at the end`,
	"p > 1 p":                                `expected and, or or the end before "p"`,
	`p == "tea`:                              `expected a closing " at the end`,
	"p > 1\np < 2":                           "a filter is one line of at most 4000 bytes",
	strings.Repeat("!", 100) + "p > 1":       "it nests more than 64 deep",
}

func TestFilters(t *testing.T) {
	for text, want := range filters {
		filter, err := probe.ParseFilter(text, []string{"p", "p->size", "+8(arg2):s32", "(*p).a"})
		got := Filter(filter.Root.OnFields([]string{"A", "B", "C", "D"}))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

// FuzzFilter checks that what the kernel is given is one line, and reads back as the same tree.
func FuzzFilter(f *testing.F) {
	for text := range filters {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		filter, err := probe.ParseFilter(text, nil)
		if err != nil || len(text) > probe.MaxFilter/4 {
			return
		}
		written := Filter(filter.Root.OnFields(nil))
		again, err := probe.ParseFilter(written, nil)
		if err != nil || !reflect.DeepEqual(again.Root, filter.Root) && !strings.Contains(text, "~") {
			t.Errorf("%q is written as %q, which reads back as another: %v", text, written, err)
		}
	})
}

func TestVerbatimForms(t *testing.T) {
	for text, want := range map[string]string{
		"%di": "%di", "%ip": "%ip", "%flags": "%flags", "$stack": "%sp", "$stack2": "+16(%sp)", `\4`: `\4`, `\-0x10`: `\-16`,
		"@4096": "@0x1000", "@+0x10": "@+0x10", "%rdi": "no register", "$nope": "Invalid $", "@main": "Invalid address",
	} {
		value, err := fetch.ParseVerbatim(elffile.AMD64, text)
		tree, _ := value.Tree()
		got, _ := Operand(elffile.AMD64, tree)
		if err == nil && got != want || err != nil && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %s, %v; want %s", text, got, err, want)
		}
	}
}
