package builtins

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/starlark"
)

// The compatibility test reads signatures from the help, so the help must tell the truth.
func TestHelpListsTheParametersInTheirOrder(t *testing.T) {
	var defs []Def
	for _, group := range groups() {
		defs = append(defs, group.Defs...)
	}
	for _, def := range slices.Concat(defs, methodsOf(traceClass()), methodsOf(processClass()), methodsOf(probeClass())) {
		if def.Fn == nil || strings.HasPrefix(def.Params, "*") || strings.Contains(def.Params, ", *") {
			continue // it is no function, or it takes any number of arguments
		}
		var documented []string
		for parameter := range strings.SplitSeq(def.Params, ", ") {
			name, _, _ := strings.Cut(parameter, "=")
			documented = append(documented, name)
		}
		unknown := []starlark.Tuple{{starlark.String("no_such_parameter"), starlark.None}}
		_, err := def.Fn(&Call{Name: def.Name, Kwargs: unknown})
		wrong, ok := errors.AsType[wrongCallError](err)
		if !ok || strings.Join(wrong.parameters, " ") != strings.Join(documented, " ") {
			t.Errorf("%s takes %q, but its help says %q (%v)", def.Name, wrong.parameters, documented, err)
		}
	}
}

// methodsOf binds a class's methods to no value, which is enough to unpack their arguments.
func methodsOf[T any](class *Class[T]) (defs []Def) {
	for _, method := range class.Methods {
		var none T
		bound := func(c *Call) (starlark.Value, error) { return method.Fn(none, c) }
		defs = append(defs, Def{Name: class.name + "." + method.Name, Help: method.Help, Fn: bound})
	}
	return defs
}
