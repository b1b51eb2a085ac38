package builtins

import (
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"probesh/internal/trace/stats"
)

func compareRunsBuiltin() Def {
	return Def{Name: "compare_runs", Fn: compareRuns, Help: Help{
		Params: "a, b, margin=0, change=0.1",
		Doc: "Tests whether b's times differ from a's, by a U test. Give one number for each run, " +
			"such as its median. The result has `.p`, `.within_margin`, and `.conclusion`: " +
			"`faster`, `slower`, `no_difference` or `too_few_runs`.",
		Args: []Arg{
			{"margin", "a difference between the medians that is too small to count"},
			{"change", "the result's `.rounds` is how many runs of each side it takes to see such a change"},
		},
		Example: `print(compare_runs([20, 22, 21, 23], [11, 10, 13, 12]).conclusion)`,
		Output:  "faster",
	}}
}

func compareRuns(c *Call) (starlark.Value, error) {
	var a, b []float64
	margin, change := 0.0, 0.1
	if err := c.Unpack("a", intoNumbers(&a, intoNumber), "b", intoNumbers(&b, intoNumber),
		"margin?", intoNumber(&margin), "change?", intoNumber(&change)); err != nil {
		return nil, err
	}
	if change <= 0 {
		return nil, fmt.Errorf("%s: change is %v; give a share above 0, such as 0.1 for a tenth", c.Name, change)
	}
	outcome := stats.Compare(a, b, margin)
	return newStruct(starlark.StringDict{
		"conclusion": starlark.String(outcome.Conclusion), "p": starlark.Float(outcome.P),
		"within_margin": starlark.Bool(outcome.WithinMargin), "rounds": starlark.MakeInt(stats.RoundsToSee(a, b, change)),
	}), nil
}

func slowerAmongBuiltin() Def {
	return Def{Name: "slower_among", Fn: slowerAmong, Help: Help{
		Params: "pairs",
		Doc: "Says for each of many comparisons whether b is slower, allowing for their number. " +
			"If nothing differs, it finds any one slower in one case of twenty.",
		Args: []Arg{{"pairs", "a list of `(a, b)` as for `compare_runs()`, all of the same runs; " +
			"`None` stands for a run that lacks the figure"}},
		Example: `print(slower_among([([1, 2, 3, 4], [21, 22, 23, 24]), ([5, 7, 6, 8], [6, 5, None, 9])]))`,
		Output:  "[True, False]",
	}}
}

func slowerAmong(c *Call) (starlark.Value, error) {
	var pairs starlark.Iterable
	if err := c.Unpack("pairs", &pairs); err != nil {
		return nil, err
	}
	var all []stats.Series
	for pair := range starlark.Elements(pairs) {
		var s stats.Series
		err := starlark.UnpackPositionalArgs(fmt.Sprintf("%s: pair %d", c.Name, len(all)), oneOrMany(pair), nil, 2,
			intoNumbers(&s.A, intoNumberOrNaN), intoNumbers(&s.B, intoNumberOrNaN))
		if err != nil {
			return nil, err
		}
		all = append(all, s)
		if len(s.A) != len(all[0].A) || len(s.B) != len(all[0].B) {
			return nil, fmt.Errorf("%s: the pairs have different numbers of runs; put None where a run lacks one", c.Name)
		}
	}
	return listOf(stats.SlowerAmong(all), func(is bool) starlark.Value { return starlark.Bool(is) }), nil
}

func intoNumberOrNaN(target *float64) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		if v == starlark.None {
			*target = math.NaN()
			return nil
		}
		return intoNumber(target).Unpack(v)
	})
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

func intoNumbers(target *[]float64, intoEach func(*float64) starlark.Unpacker) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		items, ok := v.(starlark.Iterable)
		if !ok {
			return fmt.Errorf("got %s, want a list of numbers", v.Type())
		}
		for item := range starlark.Elements(items) {
			var number float64
			if err := intoEach(&number).Unpack(item); err != nil {
				return fmt.Errorf("item %d: %w", len(*target), err)
			}
			*target = append(*target, number)
		}
		return nil
	})
}
