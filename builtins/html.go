package builtins

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/trace/export"
	"probesh/internal/trace/page"
)

func exportFormatBuiltin() Def {
	return Def{Name: "export_format", Fn: exportFormat, Help: Help{
		Params:  "path",
		Doc:     "Names the format that `Trace.export()` would choose for a path. It is an error if there is none.",
		Example: `print(export_format("run.html"))`,
		Output:  "html",
	}}
}

func exportFormat(c *Call) (starlark.Value, error) {
	var path string
	if err := c.Unpack("path", &path); err != nil {
		return nil, err
	}
	format, err := export.Choose("", path)
	return starlark.String(format.Name), err
}

func exportComparisonBuiltin() Def {
	return Def{Name: "export_comparison", Fn: exportComparison, Help: Help{
		Params: `path, functions, a, b, title_a="", title_b="", warnings=[]`,
		Doc:    "Writes the page of `compare --export`: each function's two distributions, with the conclusion.",
		Args: []Arg{
			{"functions", "rows in the form that `compare --json` prints"},
			{"a", "a Trace for each run of the first side; `b` is the same for the second"},
			{"warnings", "strings to show above the results"},
		},
		Example: `export_comparison("ab.html", [{"name": "malloc", "conclusion": "too_few_runs"}], [trace], [trace])`,
	}}
}

func exportComparison(c *Call) (starlark.Value, error) {
	var path string
	var both page.Comparison
	err := c.Unpack("path", &path, "functions", fromJSON(c, &both.Functions),
		"a", intoRuns(&both.A), "b", intoRuns(&both.B), "title_a?", &both.A.Title, "title_b?", &both.B.Title,
		"warnings?", fromJSON(c, &both.Warnings))
	if err != nil {
		return nil, err
	}
	return starlark.None, writeOutput(c, path, func(w io.Writer) error { return page.WriteComparison(w, both) })
}

func intoRuns(side *page.Side) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		items, ok := v.(*starlark.List)
		if !ok {
			return fmt.Errorf("got %s, want a list of Traces", v.Type())
		}
		for item := range items.Elements() {
			run, ok := traceClass().From(item)
			if !ok {
				return fmt.Errorf("item %d is a %s, want a Trace", len(side.Runs), item.Type())
			}
			side.Runs = append(side.Runs, run)
		}
		return nil
	})
}

// fromJSON unpacks a value that has the form of a tool's JSON.
func fromJSON[T any](c *Call, target *T) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		encoder := newJSONEncoder(c)
		if err := encoder.value(v, 0); err != nil {
			return err
		}
		err := json.Unmarshal(encoder.out.Bytes(), target)
		if misfit, isMisfit := errors.AsType[*json.UnmarshalTypeError](err); isMisfit && misfit.Field != "" {
			return fmt.Errorf("%q cannot be a %s", misfit.Field, misfit.Value)
		}
		if err != nil {
			return fmt.Errorf("this %s does not have the form that help() describes", v.Type())
		}
		return nil
	})
}

// blocksOfStack is an item of the stacks that `leaks --json` prints.
type blocksOfStack struct {
	Bytes     int64    `json:"bytes"`
	Blocks    int64    `json:"blocks"`
	Functions []string `json:"functions"`
	Truncated bool     `json:"truncated"`
}

// stacksOfBlocks returns nil if it was given no list, which leaves the page with the trace's own stacks.
func stacksOfBlocks(stacks []blocksOfStack) *page.Stacks {
	if stacks == nil {
		return nil
	}
	return &page.Stacks{
		Subject:  "Not freed",
		Measures: []page.Measure{{Name: "bytes not freed", Unit: page.Bytes}, {Name: "blocks", Unit: page.Count}},
		All: func(yield func([]string, []int64) bool) {
			for _, stack := range stacks {
				functions := stack.Functions
				if stack.Truncated {
					functions = slices.Concat(functions, []string{"[truncated]"})
				}
				if !yield(functions, []int64{stack.Bytes, stack.Blocks}) {
					return
				}
			}
		},
	}
}
