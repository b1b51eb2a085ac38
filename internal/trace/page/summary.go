package page

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// summary says what was traced, where and for how long.
type summary struct {
	Title   string
	Command string
	Facts   []fact
	Files   []tracedFile
	Silent  []silence
}

type fact struct{ Name, Value string }

type tracedFile struct{ Path, BuildID string }

// silence is the probes without events that share a verdict.
type silence struct {
	Code, Reason string
	Names        []name
}

func summarise(t *trace.Trace, functions []*function) summary {
	return summary{
		Title: titleOf(t, functions), Command: console.Escape(t.Window().Origin.Command),
		Facts: factsOf(t), Files: filesOf(functions), Silent: silencesOf(functions),
	}
}

// titleOf names the function that took longest, and its file.
func titleOf(t *trace.Trace, functions []*function) string {
	if len(functions) == 0 && t.Profile() != nil {
		program, _, _ := strings.Cut(t.Window().Origin.Command, " ")
		return "The threads of " + console.Escape(path.Base(cmp.Or(program, "the machine")))
	}
	if len(functions) == 0 {
		return "An empty trace"
	}
	// Tracepoints that were armed beside functions only serve to explain them.
	inFiles := slices.DeleteFunc(slices.Clone(functions), func(f *function) bool { return f.probe.File == "" })
	if len(inFiles) > 0 {
		functions = inFiles
	}
	chief := slices.MaxFunc(functions, func(a, b *function) int { return cmp.Compare(a.Total, b.Total) })
	title := chief.Name.Shown()
	if len(functions) > 1 {
		title += " and " + render.Count(len(functions)-1) + " more"
	}
	if len(filesOf(functions)) == 1 {
		title += " in " + console.Escape(path.Base(chief.probe.File))
	}
	return title
}

// isPartial reports whether calls are missing from a trace.
func isPartial(t *trace.Trace) bool {
	lost, _ := t.Lost()
	return lost > 0 || t.Window().Truncated
}

func factsOf(t *trace.Trace) []fact {
	length, calls := duration(t.Duration()).String(), render.Count(t.Count(trace.All()))
	if t.Window().Interrupted {
		length += ", interrupted"
	}
	if len(t.Names()) == 0 {
		return append([]fact{{"Duration", length}}, originOf(t)...)
	}
	if isPartial(t) {
		calls = "at least " + calls
	}
	return append([]fact{
		{"Duration", length},
		{"Calls", calls},
		{"Events", render.Count(t.Len())},
	}, originOf(t)...)
}

// originOf lists what is known of where and when a trace was recorded.
func originOf(t *trace.Trace) []fact {
	origin, began := t.Window().Origin, ""
	if origin.Epoch != 0 {
		began = time.Unix(0, origin.Epoch+t.Window().Start).Format("2006-01-02 15:04:05 MST")
	}
	all := []fact{
		{"Host", origin.Host},
		{"Kernel", strings.TrimSpace(origin.Kernel + " " + origin.Arch)},
		{"Engine", origin.Engine},
		{"Began", began},
	}
	if t.Window().Imported {
		all = append(all, fact{"Source", "text from ftrace or perf"})
	}
	var known []fact
	for _, f := range all {
		if f.Value != "" {
			known = append(known, fact{f.Name, console.Escape(f.Value)})
		}
	}
	return known
}

func filesOf(functions []*function) []tracedFile {
	var files []tracedFile
	for _, f := range functions {
		file := tracedFile{console.Escape(f.probe.File), console.Escape(f.probe.BuildID)}
		if file.Path != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

func silencesOf(functions []*function) []silence {
	var silences []silence
	places := map[trace.Verdict]int{}
	for _, f := range functions {
		if f.verdict.Code == trace.Fired {
			continue
		}
		place := numberOf(places, &silences, f.verdict, func() silence {
			return silence{Code: console.Escape(string(f.verdict.Code)), Reason: console.EscapeLines(f.verdict.Reason)}
		})
		silences[place].Names = append(silences[place].Names, f.Name)
	}
	return silences
}
