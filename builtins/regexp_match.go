package builtins

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"go.starlark.net/starlark"
)

// match is one match of a regular expression.
type match struct {
	expression *regexp.Regexp
	text       string
	// bounds has a start and an end for the whole, and then for each group.
	// Both are -1 for a group that took no part.
	bounds []int
}

func matchClass() *Class[*match] {
	type M = *match
	ofGroup := func(name, doc string, get func(m M, group int) starlark.Value) Method[M] {
		fn := func(m M, c *Call) (starlark.Value, error) {
			group := 0
			if err := c.Unpack("group?", m.intoGroup(&group)); err != nil {
				return nil, err
			}
			return get(m, group), nil
		}
		return Method[M]{Name: name, Fn: fn, Help: Help{Params: "group=0", Doc: doc}}
	}
	return declare("Match", func() Class[M] {
		return Class[M]{
			Doc: "What a regular expression found. A group is given by number or by name, and 0 is the whole.",
			Methods: []Method[M]{
				ofGroup("group", "Returns a group's text, or `None` if it took no part.",
					func(m M, group int) starlark.Value { return m.group(group, starlark.None) }),
				ofGroup("start", "Returns the index at which a group starts.",
					func(m M, group int) starlark.Value { return starlark.MakeInt(m.bounds[2*group]) }),
				ofGroup("end", "Returns the index just after a group.",
					func(m M, group int) starlark.Value { return starlark.MakeInt(m.bounds[2*group+1]) }),
				{Name: "groups", Help: Help{Doc: "Returns a tuple of the groups' texts."},
					Fn: func(m M, c *Call) (starlark.Value, error) { return m.groups(starlark.None), c.Unpack() }},
				{Name: "groupdict", Help: Help{Doc: "Returns a dict of the named groups' texts."},
					Fn: func(m M, c *Call) (starlark.Value, error) { return m.namedGroups(), c.Unpack() }},
			},
			String: func(m M) string { return "<match " + m.group(0, starlark.None).String() + ">" },
		}
	})
}

func (m *match) intoGroup(target *int) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) (err error) {
		*target, err = m.groupNumber(display(v))
		return err
	})
}

func (m *match) groupNumber(name string) (int, error) {
	number, err := strconv.Atoi(name)
	if err != nil {
		number = m.expression.SubexpIndex(name)
	}
	if number < 0 || number > m.expression.NumSubexp() {
		return 0, advisef("the pattern has no group %s; a group is written (…), or (?P<name>…)", name)
	}
	return number, nil
}

func (m *match) group(number int, missing starlark.Value) starlark.Value {
	if m.bounds[2*number] < 0 {
		return missing
	}
	return starlark.String(m.text[m.bounds[2*number]:m.bounds[2*number+1]])
}

func (m *match) groups(missing starlark.Value) starlark.Tuple {
	var texts starlark.Tuple
	for i := range m.expression.NumSubexp() {
		texts = append(texts, m.group(i+1, missing))
	}
	return texts
}

func (m *match) namedGroups() starlark.Value {
	texts := new(starlark.Dict)
	for i, name := range m.expression.SubexpNames() {
		if name != "" {
			_ = texts.SetKey(starlark.String(name), m.group(i, starlark.None)) // a new dict takes any string
		}
	}
	return texts
}

// replacement returns what re.sub() puts in place of the match.
func (m *match) replacement(c *Call, with starlark.Value) (string, error) {
	if template, ok := with.(starlark.String); ok {
		return m.expand(string(template))
	}
	result, err := starlark.Call(c.Thread, with, starlark.Tuple{matchClass().New(m)}, nil)
	if err != nil {
		return "", err
	}
	text, ok := result.(starlark.String)
	if !ok {
		return "", fmt.Errorf("%s: repl returned %s, want a string; convert it with str()", c.Name, result.Type())
	}
	return string(text), nil
}

var templateEscape = regexp.MustCompile(`\\(?:(\d\d?)|g<(\w+)>|[\\nrt])`)

// expand fills in the groups and the escapes of a template, as Python spells them.
func (m *match) expand(template string) (expanded string, err error) {
	expanded = templateEscape.ReplaceAllStringFunc(template, func(escape string) string {
		parts := templateEscape.FindStringSubmatch(escape)
		name := parts[1] + parts[2]
		if name == "" {
			character, _ := strconv.Unquote(`"` + escape + `"`) // Go spells these four as Python does
			return character
		}
		number, unknown := m.groupNumber(name)
		err = cmp.Or(err, unknown)
		return display(m.group(number, starlark.String("")))
	})
	return expanded, err
}
