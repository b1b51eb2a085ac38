package page

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// summary is the top of the page: what was traced, and how far to trust it.
type summary struct {
	Title   string
	Command string
	Facts   []fact
	Files   []tracedFile
	Doubts  []doubt
	Silent  []silence
}

type fact struct{ Name, Value string }

type tracedFile struct{ Path, BuildID string }

// doubt is a reason not to take the figures at face value. A grave one can make them wrong.
type doubt struct {
	Grave         bool
	Heading, Text string
}

// silence is the probes without events that share a verdict.
type silence struct {
	Code, Reason string
	Names        []name
}

func summarise(t *trace.Trace, functions []*function) summary {
	return summary{
		Title: titleOf(functions), Command: console.Escape(t.Window().Origin.Command),
		Facts: factsOf(t), Files: filesOf(functions), Silent: silencesOf(functions),
		Doubts: slices.Concat(silentControls(functions), doubtsOfWindow(t), doubtsOfTiming(functions)),
	}
}

// titleOf names the function that took longest, and its file.
func titleOf(functions []*function) string {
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

func factsOf(t *trace.Trace) []fact {
	return append([]fact{
		{"Duration", duration(t.Duration()).String()},
		{"Calls", render.Count(t.Count(trace.All()))},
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
		place, seen := places[f.verdict]
		if !seen {
			place = len(silences)
			places[f.verdict] = place
			silences = append(silences, silence{
				Code: console.Escape(string(f.verdict.Code)), Reason: console.EscapeLines(f.verdict.Reason),
			})
		}
		silences[place].Names = append(silences[place].Names, f.Name)
	}
	return silences
}

func doubtsOf(warnings []string) []doubt {
	text := console.EscapeLines(strings.Join(warnings, "\n"))
	switch len(warnings) {
	case 0:
		return nil
	case 1:
		return []doubt{{false, "Warning", text}}
	}
	return []doubt{{false, "Warnings", "\n" + text}}
}

func silentControls(functions []*function) []doubt {
	var doubts []doubt
	for _, f := range functions {
		if f.probe.Control && f.verdict.Code != trace.Fired {
			doubts = append(doubts, doubt{true, "The run is void",
				"The control probe " + f.Name.Shown() + " never fired, so no count or zero here can be trusted."})
		}
	}
	return doubts
}

func doubtsOfWindow(t *trace.Trace) []doubt {
	var doubts []doubt
	if lost, atLeast := t.Lost(); lost > 0 {
		heading := render.Plural(lost, "event") + " lost"
		if atLeast {
			heading = "At least " + heading
		}
		doubts = append(doubts, doubt{true, heading, "Counts are too low, and no call that crosses a loss is timed. " +
			"Add a filter, or enlarge the buffer with --buffer-kb."})
	}
	if t.Window().Truncated {
		doubts = append(doubts, doubt{true, "Truncated",
			"Recording stopped at the memory limit, so the end is missing. Add a filter, or raise --memory-mb."})
	}
	var paused int64
	for _, gap := range t.Gaps() {
		if gap.Lost == 0 {
			paused += gap.To - gap.From
		}
	}
	if paused > 0 {
		text := fmt.Sprintf("Nothing was recorded for %s of this time.", duration(paused))
		doubts = append(doubts, doubt{false, "Paused", text})
	}
	if t.Window().Interrupted {
		doubts = append(doubts, doubt{false, "Interrupted", "Ctrl-C ended the recording."})
	}
	return doubts
}

func doubtsOfTiming(functions []*function) []doubt {
	const shown = 5
	var burdened, untimed []string
	// Only a few are named, so those that took the most time come first.
	byTotal := func(a, b *function) int { return cmp.Compare(b.Total, a.Total) }
	for _, f := range slices.SortedStableFunc(slices.Values(functions), byTotal) {
		if f.overhead > 0 && f.overhead >= f.P50/10 {
			burdened = append(burdened, fmt.Sprintf("%s (about %s of %s)", f.Name.Shown(), f.overhead, f.P50))
		}
		if missing := f.Calls - f.Timed; f.probe.Returns && missing > 0 {
			share := render.Count(missing) + " of " + render.Count(f.Calls)
			untimed = append(untimed, f.Name.Shown()+" ("+share+")")
		}
	}
	var doubts []doubt
	if len(burdened) > 0 {
		doubts = append(doubts, doubt{false, "Overhead", "The figures include the probes' own time. " +
			"It is a tenth or more of the median of " + render.Some(burdened, shown) + "."})
	}
	if len(untimed) > 0 {
		doubts = append(doubts, doubt{false, "Calls without a recorded return",
			"These are counted, but not timed: " + render.Some(untimed, shown) + "."})
	}
	return doubts
}
