package builtins

import (
	"fmt"
	"io"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/base/note"
	"probesh/internal/trace/answer"
	"probesh/internal/trace/tracefile"
	"probesh/internal/ui/console"
)

func answerBuiltins() Group {
	return Group{Title: "Answers", Types: []Type{answerClass(), noteClass()}, Defs: []Def{{
		Name: "answer", Fn: newAnswer,
		Help: Help{
			Params: `trace=None, headline="", **data`,
			Doc: "Starts an Answer: a result that is described once, and then given as text, as JSON or as a page. " +
				"`data` is its JSON. Its methods add the parts that people read.",
			Example: `rows = [{"name": "malloc", "calls": 1200, "p50_ns": 950}]
found = answer(trace, "malloc is the busiest", functions = rows)
found.table(rows, {"function": "name", "calls": "calls", "p50": "p50_ns"})
found.print()`,
			Output: "malloc is the busiest\n\nfunction  calls     p50\nmalloc     1200  950 ns",
		},
	}}}
}

// draft is an Answer while a script builds it.
type draft struct {
	answer.Answer
	data *starlark.Dict
	// own is the notes that the script has added. They replace saved ones of the same codes.
	own  note.List
	host *Host
}

func newAnswer(c *Call) (starlark.Value, error) {
	d := &draft{data: new(starlark.Dict), host: c.Host}
	named := *c
	named.Kwargs = nil
	for _, pair := range c.Kwargs {
		if name := display(pair[0]); name == "trace" || name == "headline" {
			named.Kwargs = append(named.Kwargs, pair)
		} else if err := d.data.SetKey(pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	if err := named.Unpack("trace??", traceClass().Into(&d.Trace), "headline??", &d.Headline); err != nil {
		return nil, err
	}
	return answerClass().New(d), nil
}

func answerClass() *Class[*draft] {
	return declare("Answer", func() Class[*draft] {
		return Class[*draft]{
			Doc: "A headline, notes and parts, with the trace behind them. Text in it is escaped for each form.",
			Attrs: []Attr[*draft]{
				{Name: "data", Doc: "the dict that is its JSON, less `cost` and `notes`; it may be changed",
					Get: func(d *draft) starlark.Value { return d.data }},
				{Name: "notes", Get: func(d *draft) starlark.Value { return noteClass().List(d.notes()) },
					Doc: "a Note for each warning of the run, each that was saved with the trace, and each of its own"},
			},
			Methods: slices.Concat(partMethods(), noteMethods(), []Method[*draft]{
				{Name: "print", Fn: (*draft).print, Help: Help{
					Params: "json=False", Doc: "Prints it as text, or as one line of JSON.",
				}},
				{Name: "export", Fn: (*draft).export, Help: Help{
					Params: "path, format=None", Doc: "Writes its page, or its trace in another format of `Trace.export()`.",
				}},
				{Name: "save", Fn: (*draft).save, Help: Help{Params: "path", Doc: "Saves its trace, with all its notes."}},
			}),
		}
	})
}

func noteMethods() []Method[*draft] {
	return []Method[*draft]{
		{Name: "note", Fn: (*draft).note, Help: Help{
			Params: "code, text", Doc: "Adds a doubt about the figures. `code` is a word for programs to test.",
		}},
		{Name: "note_overhead", Fn: (*draft).noteOverhead, Help: Help{
			Params: "timings=None",
			Doc:    "Adds a note if the probes' own time is a tenth or more of any function's median.",
			Args:   []Arg{{"timings", "a list of `(name, overhead, median)`, in place of those of the trace's probes"}},
		}},
		{Name: "note_untimed", Fn: (*draft).noteUntimed, Help: Help{
			Doc: "Adds a note if any call of a timed probe has no span.",
		}},
	}
}

func noteClass() *Class[note.Note] {
	type N = note.Note
	return declare("Note", func() Class[N] {
		return Class[N]{
			Doc: "A warning, or a doubt about a result.",
			Attrs: []Attr[N]{
				{Name: "code", Doc: "its kind, such as `lost_events`", Get: func(n N) starlark.Value {
					return starlark.String(n.Code)
				}},
				{Name: "text", Doc: "what it says", Get: func(n N) starlark.Value { return starlark.String(n.Text) }},
			},
			String: func(n N) string { return string(n.Code) + ": " + n.Text },
			Key:    func(n N) any { return n },
		}
	})
}

func (d *draft) notes() note.List {
	warnings := d.host.Console.NotesOfRun()
	if d.Trace == nil { // it may be about many runs
		warnings = d.host.Console.Notes()
	}
	isReplaced := func(n note.Note) bool {
		return d.Trace != nil && d.own.Has(n.Code) && slices.Contains(d.Trace.Notes(), n) && !slices.Contains(warnings, n)
	}
	return slices.DeleteFunc(slices.Clone(answer.NotesOf(d.Trace, warnings)), isReplaced).With(d.own...)
}

func (d *draft) note(c *Call) (starlark.Value, error) {
	var code, text string
	if err := c.Unpack("code", &code, "text", &text); err != nil {
		return nil, err
	}
	d.own = d.own.With(note.Note{Code: note.Code(code), Text: text})
	return starlark.None, nil
}

func (d *draft) noteOverhead(c *Call) (starlark.Value, error) {
	var given *starlark.List
	if err := c.Unpack("timings??", &given); err != nil {
		return nil, err
	}
	var timings []answer.Timing
	if given == nil && d.Trace != nil {
		timings = answer.Timings(d.Trace)
	}
	for i := 0; given != nil && i < given.Len(); i++ {
		item, isTuple := given.Index(i).(starlark.Tuple)
		if !isTuple || len(item) != 3 {
			return nil, fmt.Errorf("%s: item %d is %s, want (name, overhead, median)", c.Name, i, given.Index(i))
		}
		timings = append(timings, answer.Timing{
			Name: display(item[0]), Overhead: numberOrZero(item[1]), Median: numberOrZero(item[2]),
		})
	}
	d.own = d.own.With(answer.Overhead(timings)...)
	return starlark.None, nil
}

func (d *draft) noteUntimed(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil || d.Trace == nil {
		return starlark.None, err
	}
	d.own = d.own.With(answer.Untimed(d.Trace)...)
	return starlark.None, nil
}

func (d *draft) print(c *Call) (starlark.Value, error) {
	var asJSON bool
	if err := c.Unpack("json?", &asJSON); err != nil {
		return nil, err
	}
	if d.Trace != nil {
		d.own = d.own.With(answer.Bystanders(d.Trace)...)
	}
	notes := d.notes()
	for _, n := range notes {
		// What other processes pay casts no doubt on the figures, so beside JSON it is no warning.
		isOwn := slices.Contains(d.own, n)
		if isOwn && asJSON && n.Code != note.OthersPay || !isOwn && !c.Console.Notes().Has(n.Code) {
			c.Console.PrintWarning(n.Text)
		}
	}
	if asJSON {
		return starlark.None, d.printJSON(c, notes)
	}
	c.Console.Out.Printf("%s", d.Text(c.Console.Out))
	if d.Trace != nil && answer.CostInWords(d.Trace) != "" {
		c.Console.Out.Printf("\n%s\n", answer.CostInWords(d.Trace))
	}
	for _, n := range d.own {
		c.Console.Out.Printf("\nnote: %s\n", console.EscapeLines(n.Text))
	}
	return starlark.None, nil
}

func (d *draft) printJSON(c *Call, notes note.List) error {
	noted := new(starlark.Dict)
	if d.Trace != nil && !d.Trace.Window().Imported {
		_ = noted.SetKey(starlark.String("cost"), costOf(d.Trace))
	}
	_ = noted.SetKey(starlark.String("notes"), noteClass().List(notes)) // a string can be a key
	encoder := newJSONEncoder(c)
	if err := encoder.value(d.data.Union(noted), 0); err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	c.Console.Out.Printf("%s\n", console.EscapeJSON(encoder.out.String()))
	return nil
}

func (d *draft) save(c *Call) (starlark.Value, error) {
	var path string
	if err := c.Unpack("path", &path); err != nil {
		return nil, err
	}
	if d.Trace == nil {
		return nil, fmt.Errorf("%s: the answer has no trace; give one to answer()", c.Name)
	}
	noted := d.Trace.WithNotes(d.notes())
	return starlark.None, writeOutput(c, path, func(w io.Writer) error { return tracefile.Write(w, noted) })
}
