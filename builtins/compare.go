package builtins

import (
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"probesh/internal/trace/stats"
)

func compareRunsBuiltin() Def {
	return Def{Name: "compare_runs", Fn: compareRuns, Help: Help{
		Params: "a, b, margin=0",
		Doc: "Tests whether b's times differ from a's, by a U test. Give one number for each run, " +
			"such as its median. The result has `.p`, `.within_margin`, and `.conclusion`: " +
			"`faster`, `slower`, `no_difference` or `too_few_runs`.",
		Args:    []Arg{{"margin", "a difference between the medians that is too small to count"}},
		Example: `print(compare_runs([20, 22, 21, 23], [11, 10, 13, 12]).conclusion)`,
		Output:  "faster",
	}}
}

func compareRuns(c *Call) (starlark.Value, error) {
	var a, b []float64
	var margin float64
	if err := c.Unpack("a", intoNumbers(&a), "b", intoNumbers(&b), "margin?", intoNumber(&margin)); err != nil {
		return nil, err
	}
	outcome := stats.Compare(a, b, margin)
	return newStruct(starlark.StringDict{
		"conclusion": starlark.String(outcome.Conclusion), "p": starlark.Float(outcome.P),
		"within_margin": starlark.Bool(outcome.WithinMargin),
	}), nil
}

func intoNumber(target *float64) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		number, ok := starlark.AsFloat(v)
		if !ok || math.IsNaN(number) {
			return fmt.Errorf("got %s, want a number", v)
		}
		*target = number
		return nil
	})
}

func intoNumbers(target *[]float64) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		items, ok := v.(starlark.Iterable)
		if !ok {
			return fmt.Errorf("got %s, want a list of numbers", v.Type())
		}
		for item := range starlark.Elements(items) {
			var number float64
			if err := intoNumber(&number).Unpack(item); err != nil {
				return fmt.Errorf("item %d: %w", len(*target), err)
			}
			*target = append(*target, number)
		}
		return nil
	})
}
