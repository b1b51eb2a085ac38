package jit

import (
	"cmp"
	"regexp"
	"strings"
)

// Name is what a runtime's name for some code means. All tiers of a function have the same.
type Name struct {
	Function string
	// Source is where the function is defined, as "file:line" or only a file, if the name tells.
	Source string
	// IsHelper marks code that the runtime has generated for itself.
	IsHelper bool
}

const anonymous = "(anonymous)"

var (
	// "JS:*crunch /app/a.js:1:16". The sign is the tier.
	v8Function = regexp.MustCompile(
		`^(?:JS|LazyCompile|Function|InterpretedFunction|Eval|Script):[~^+*]?'?(.*?) ((?:/|\w+:|\[).*?|\S*?):(\d+)(?::\d+)?$`)
	v8WithoutSource = regexp.MustCompile(`^(?:JS|LazyCompile|Function|InterpretedFunction|Eval|Script):[~^+*]?'?(.*?) ?$`)
	v8Helper        = regexp.MustCompile(`^(?:Builtin|BytecodeHandler|Handler|Stub|RegExp):`)
	// "JSC-FTL: crunch#BLsCYW". What follows the name is a hash of the source.
	jscFunction = regexp.MustCompile(`^JSC-(?:Baseline|DFG|FTL)\w*: (.*)#(?:\w{6}|<no-hash>)`)
	// "py::Cart.add:/app/cart.py"
	pythonFunction = regexp.MustCompile(`^py::([^:]*):(.*)$`)
)

// Parse reads the names of V8, JavaScriptCore and Python. Any other stays as it is.
func Parse(written string) Name {
	if m := v8Function.FindStringSubmatch(written); m != nil {
		return Name{Function: cmp.Or(m[1], anonymous), Source: strings.TrimPrefix(m[2], "file://") + ":" + m[3]}
	}
	if m := v8WithoutSource.FindStringSubmatch(written); m != nil {
		return Name{Function: cmp.Or(m[1], anonymous)}
	}
	if m := jscFunction.FindStringSubmatch(written); m != nil {
		return Name{Function: cmp.Or(m[1], anonymous)}
	}
	if m := pythonFunction.FindStringSubmatch(written); m != nil {
		return Name{Function: cmp.Or(m[1], anonymous), Source: m[2]}
	}
	return Name{Function: written, IsHelper: strings.HasPrefix(written, "JSC-") || v8Helper.MatchString(written)}
}

// IsPython reports whether a name is that of one of Python's trampolines.
func IsPython(written string) bool { return strings.HasPrefix(written, "py::") }
