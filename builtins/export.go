package builtins

import (
	"fmt"
	"io"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/trace/export"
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

func (d *draft) export(c *Call) (starlark.Value, error) {
	var path, formatName string
	if err := c.Unpack("path", &path, "format??", &formatName); err != nil {
		return nil, err
	}
	return starlark.None, d.write(c, path, formatName)
}

func (d *draft) write(c *Call, path, formatName string) error {
	format, err := export.Choose(formatName, path)
	switch {
	case err != nil:
		return err
	case format.Name == export.HTML:
		d.Notes = d.notes()
		format = export.Page(d.Answer)
	case d.Trace == nil:
		return fmt.Errorf("%s: an answer without a trace can only be a page; give a name that ends in .html", path)
	}
	return writeOutput(c, path, func(w io.Writer) error { return format.Write(w, d.Trace) })
}

func exportMethod() Method[*trace.Trace] {
	return Method[*trace.Trace]{Name: "export", Fn: exportTrace, Help: Help{
		Params: "path, format=None, tree=None, stacks=None, warnings=[], tables=[]",
		Doc: "Writes the trace as a page to look at, or for another tool. " +
			"The last four arguments are short ways to a few parts of an Answer.",
		Args: []Arg{
			{"path", "a file, or `\"-\"` for standard output"},
			{"format", "`\"html\"` (.html), `\"chrome\"` (.json), `\"pprof\"` (.pprof), `\"folded\"` (.folded), " +
				"`\"folded-time\"`, `\"csv\"` (.csv) or `\"jsonl\"` (.jsonl); by default the extension decides"},
			{"tree", "a call tree, like the `.top` of `Trace.call_tree()`"},
			{"stacks", "for the flame graph, stacks that have `bytes` and `blocks`"},
			{"warnings", "strings to show at the top of the page"},
			{"tables", "dicts of a `title`, a `header` and `rows`, in which each cell is a string"},
		},
	}}
}

func exportTrace(t *trace.Trace, c *Call) (starlark.Value, error) {
	var path, formatName string
	var tree starlark.Value
	var stacks starlark.Iterable
	d := &draft{Answer: answer.Answer{Trace: t}, host: c.Host}
	if err := c.Unpack("path", &path, "format??", &formatName, "tree??", &tree, "stacks??", &stacks,
		"warnings??", unpackFunc(d.addWarnings), "tables??", unpackFunc(d.addTables)); err != nil {
		return nil, err
	}
	if stacks != nil {
		d.add(flameOf(stacks, []string{"bytes not freed", "blocks"}, []string{"bytes", "blocks"}), true)
	}
	if tree != nil {
		layout := tableLayout{children: starlark.String("children"), columns: []column{
			keyColumn("function", "name"), keyColumn("calls", "calls"), keyColumn("total", "total_ns"),
			keyColumn("self", "self_ns"), keyColumn("probes", "probes_ns"), keyColumn("source", "source"),
		}}
		table, err := layout.fill(c, []starlark.Value{tree})
		if err != nil {
			return nil, err
		}
		d.add(table, true)
	}
	if format, _ := export.Choose(formatName, path); format.Name == export.HTML {
		d.own = d.own.With(slices.Concat(answer.Overhead(answer.Timings(t)), answer.Untimed(t))...)
	}
	return starlark.None, d.write(c, path, formatName)
}

func (d *draft) addWarnings(v starlark.Value) error {
	var texts []string
	err := intoStrings(&texts).Unpack(v)
	for _, text := range texts {
		if !slices.ContainsFunc(d.host.Console.Notes(), func(n note.Note) bool { return n.Text == text }) {
			d.own = d.own.With(note.Note{Code: note.Warning, Text: text})
		}
	}
	return err
}

func (d *draft) addTables(v starlark.Value) error {
	tables, isList := v.(starlark.Iterable)
	if !isList {
		return fmt.Errorf("got %s, want a list of dicts", v.Type())
	}
	for given := range starlark.Elements(tables) {
		var header []string
		rows, hasRows := fieldOf(given, "rows").(starlark.Iterable)
		if intoStrings(&header).Unpack(fieldOf(given, "header")) != nil || len(header) == 0 || !hasRows {
			return fmt.Errorf("got %s, want a dict with a header and rows", given.Type())
		}
		var table answer.Table
		table.Title, _ = starlark.AsString(fieldOf(given, "title"))
		for _, title := range header {
			table.Columns = append(table.Columns, answer.Column{Title: title})
		}
		for row := range starlark.Elements(rows) {
			var cells []string
			if intoStrings(&cells).Unpack(row) != nil || len(cells) != len(header) {
				return fmt.Errorf("row %d of %q is %s, want %d strings", len(table.Rows), table.Title, row, len(header))
			}
			table.Rows = append(table.Rows, answer.Row{Cells: cells})
		}
		d.add(table, true)
	}
	return nil
}

func exportComparisonBuiltin() Def {
	return Def{Name: "export_comparison", Fn: exportComparison, Help: Help{
		Params: `path, functions, a, b, title_a="", title_b="", warnings=[]`,
		Doc:    "Writes a page with a table of conclusions and `Answer.distributions()`.",
		Args: []Arg{
			{"functions", "rows that have a `name`, a `change` and a `conclusion`"},
			{"a", "a Trace for each run of the first side; `b` is the same for the second"},
			{"warnings", "strings to show above the results"},
		},
		Example: `export_comparison("ab.html", [{"name": "malloc", "conclusion": "too_few_runs"}], [trace], [trace])`,
	}}
}

func exportComparison(c *Call) (starlark.Value, error) {
	var path string
	var functions starlark.Iterable
	var both answer.Comparison
	d := &draft{host: c.Host}
	if err := c.Unpack("path", &path, "functions", &functions, "a", intoTraces(&both.A.Runs),
		"b", intoTraces(&both.B.Runs), "title_a?", &both.A.Title, "title_b?", &both.B.Title,
		"warnings?", unpackFunc(d.addWarnings)); err != nil {
		return nil, err
	}
	rows := slices.Collect(starlark.Elements(functions))
	for _, row := range rows {
		both.Functions = append(both.Functions, display(fieldOf(row, "name")))
	}
	layout := tableLayout{columns: []column{
		keyColumn("function", "name"), {"change", starlark.String("change"), "+.1%"}, keyColumn("conclusion", "conclusion"),
	}}
	table, err := layout.fill(c, rows)
	if err != nil {
		return nil, err
	}
	d.Parts = []answer.Part{table, both}
	return starlark.None, d.write(c, path, export.HTML)
}
