package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/probe"
)

const retvalLabel = "retval"

// filter is the user's condition in the kernel's terms. It applies either to
// entries or to returns, which are separate records.
type filter struct {
	entries, returns string
	onStrings        bool
}

func (f filter) onEntries() bool { return f.entries != "" }

// CheckFilter says what is wrong with a probe's filter, short of asking the kernel.
func CheckFilter(spec *Spec) error {
	_, err := translateFilter(spec.Filter, spec.Plan)
	return err
}

func translateFilter(text string, plan *probe.Plan) (filter, error) {
	if strings.TrimSpace(text) == "" {
		return filter{}, nil
	}
	retval := len(plan.Labels)
	labels := append(slices.Clone(plan.Labels), retvalLabel)
	fields := make([]string, len(labels))
	for i, label := range labels {
		fields[i] = fieldName(label, i)
	}
	translated, used := respell(text, labels, fields)
	if used[retval] && len(used) > 1 {
		return filter{}, errors.New("a filter cannot test both retval and an argument, which the kernel sees at different times; " +
			"filter on one, and test the other on the spans")
	}
	f := filter{entries: translated}
	if used[retval] {
		f = filter{returns: translated}
	}
	for index := range used {
		label, fetches := retvalLabel, retvalFetches(plan)
		if index != retval {
			label, fetches = plan.Labels[index], argFetches(plan, index)
		}
		if len(fetches) == 0 {
			return filter{}, errors.New("the filter tests retval, which is not recorded; add retval=True")
		}
		for _, fetch := range fetches {
			if why := unfilterable(fetch); why != "" {
				return filter{}, fmt.Errorf("the kernel cannot filter on %s, %s; test it on the events instead", label, why)
			}
			f.onStrings = f.onStrings || fetch.Type.Kind == probe.String
		}
	}
	for _, site := range plan.Sites {
		if site.Repeats && f.returns != "" {
			return filter{}, errors.New("this function begins with a loop, and needs all of its returns to count its calls; test retval on the spans instead")
		}
	}
	return f, nil
}

func argFetches(plan *probe.Plan, index int) (fetches []probe.Fetch) {
	for _, site := range plan.Sites {
		if site.Role.Counts() {
			fetches = append(fetches, site.Args[index])
		}
	}
	return fetches
}

func retvalFetches(plan *probe.Plan) (fetches []probe.Fetch) {
	for _, site := range plan.Sites {
		if site.Retval != nil {
			fetches = append(fetches, *site.Retval)
		}
	}
	return fetches
}

func unfilterable(fetch probe.Fetch) string {
	switch {
	case fetch.Expr == "":
		return "which some of the function's entries do not have"
	case fetch.Length != "":
		return "a string with no NUL at its end"
	case fetch.Type.Kind == probe.Float:
		return "which is a float"
	case fetch.Type.Kind == probe.Signed && fetch.Type.Bits != 0:
		return "a signed bit field, which it would take as unsigned"
	}
	return ""
}

// Respell writes a condition as the kernel wants it: each label becomes its
// field's name, and Starlark's and, or, not, True and False become C's. Quoted
// text stays as it is.
func Respell(text string, labels, fields []string) string {
	text, _ = respell(strings.TrimSpace(text), labels, fields)
	return text
}

// respell also returns the indexes of the labels that it met.
func respell(text string, labels, fields []string) (string, map[int]bool) {
	var out strings.Builder
	used := map[int]bool{}
	for text != "" {
		var size int
		var spelling string
		if index := labelAt(text, labels); index >= 0 {
			used[index] = true
			size, spelling = len(labels[index]), fields[index]
		} else {
			size = tokenSize(text)
			spelling = respellWord(text[:size])
		}
		out.WriteString(spelling)
		text = text[size:]
	}
	return out.String(), used
}

// labelAt finds the longest label that text begins with, or returns -1.
func labelAt(text string, labels []string) int {
	best := -1
	for i, label := range labels {
		rest, ok := strings.CutPrefix(text, label)
		if ok && label != "" && (rest == "" || !isWordChar(rune(rest[0]))) && (best < 0 || len(label) > len(labels[best])) {
			best = i
		}
	}
	return best
}

// tokenSize measures the quoted string, word or other byte that text begins with.
func tokenSize(text string) int {
	if quote := text[0]; quote == '"' || quote == '\'' {
		if end := strings.IndexByte(text[1:], quote); end >= 0 {
			return end + 2
		}
		return len(text)
	}
	if end := strings.IndexFunc(text, func(c rune) bool { return !isWordChar(c) }); end >= 0 {
		return max(end, 1)
	}
	return len(text)
}

func respellWord(word string) string {
	switch word {
	case "and":
		return "&&"
	case "or":
		return "||"
	case "not":
		return "!"
	case "True", "true":
		return "1"
	case "False", "false":
		return "0"
	}
	return word
}
