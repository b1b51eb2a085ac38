package names

import (
	"slices"
	"strings"
)

// Family returns a key that all the entries of one source function share. The
// overloads of a C++ template share it too: see [Instances].
func (n *Name) Family() string {
	if n.Language == CXX && !n.Path.Templated() {
		return n.Full()
	}
	if n.Language == CXX {
		return n.Generic() + "<>" + n.Path.leaf().Qualifiers
	}
	if n.PointerReceiver() {
		// Go cannot declare both T.M and (*T).M, so the second wraps the first.
		return strings.Replace(strings.Replace(n.Generic(), ".(*", ".", 1), ").", ".", 1)
	}
	return n.Generic()
}

// Instances sorts names of one family into source functions, and returns for
// each name the number of its function, counting from 0.
//
// A symbol does not say which template it came from. Two are taken for
// instances of one if their parameters agree once the template arguments are
// set aside, unless they overload each other within one instance.
func Instances(family []*Name) []int {
	type function struct {
		first      *signature
		signatures map[string]string // by instance
	}
	var functions []function
	numbers := make([]int, len(family))
	for i, n := range family {
		if n.Language != CXX || !n.Path.Templated() || len(family) == 1 {
			continue
		}
		s := signatureOf(n)
		number := slices.IndexFunc(functions, func(f function) bool { return f.signatures[s.instance] == s.text })
		if number < 0 {
			number = slices.IndexFunc(functions, func(f function) bool {
				return f.signatures[s.instance] == "" && f.first.agrees(s)
			})
		}
		if number < 0 {
			number, functions = len(functions), append(functions, function{s, map[string]string{}})
		}
		functions[number].signatures[s.instance], numbers[i] = s.text, number
	}
	return numbers
}

type signature struct {
	instance, text string
	where          string   // which components are templates
	params, shapes []string // as they are, and without template arguments
	variadic       bool
}

func signatureOf(n *Name) *signature {
	s := &signature{instance: n.Short(), text: n.Full(), params: splitList(n.Path.leaf().Params)}
	var args []string
	for _, c := range n.Path {
		if c.Args != "" {
			args = append(args, splitList(c.Args)...)
			s.where += c.Base + "<>"
		}
	}
	for _, param := range s.params {
		s.shapes = append(s.shapes, shapeOf(param, args))
	}
	// Dp is the mangling of a pack expansion.
	s.variadic = n.Path.leaf().Args != "" && strings.Contains(n.Base, "Dp")
	return s
}

// shapeOf replaces the template argument that a parameter's type is built on
// by T, and drops the arguments of any other template.
func shapeOf(param string, args []string) string {
	longest := ""
	for _, arg := range args {
		rest, ok := strings.CutPrefix(param, arg)
		if ok && len(arg) > len(longest) && (rest == "" || !isWordByte(rest[0])) {
			longest = arg
		}
	}
	if longest != "" {
		rest := param[len(longest):]
		if rest == "" && strings.HasSuffix(longest, "&") {
			rest = "&&" // a forwarding reference, collapsed
		}
		return "T" + rest
	}
	var shape strings.Builder
	for i := 0; i < len(param); i++ {
		if param[i] == '<' {
			i += groupLength(param[i:]) - 1
		} else {
			shape.WriteByte(param[i])
		}
	}
	return shape.String()
}

func (s *signature) agrees(other *signature) bool {
	if s.where != other.where || len(s.params) != len(other.params) && (!s.variadic || !other.variadic) {
		return false
	}
	for i := range min(len(s.params), len(other.params)) {
		if s.params[i] != other.params[i] && s.shapes[i] != other.shapes[i] {
			return false
		}
	}
	return true
}
