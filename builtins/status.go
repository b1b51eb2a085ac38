package builtins

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/session"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

func statusBuiltin() Def {
	return Def{Name: "status", Fn: status, Help: Help{
		Doc:     "Prints the probes with their hits so far, the processes, the engine, and the natural next step.",
		Example: "status()",
	}}
}

func status(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	state, err := c.Session.Status()
	if err != nil {
		return nil, err
	}
	screen := NewScreen(c.Console.Out)
	if len(state.Probes) == 0 {
		screen.Line("Nothing is armed.")
	} else {
		screen.Table([]string{"probe", "hits", "place", "records"}, len(state.Probes), func(i int) []string {
			p := state.Probes[i]
			return []string{p.Info.Name, render.Count(state.Calls[i]), probePlace(p), probeRecords(p)}
		})
	}
	if len(state.Processes) > 0 {
		screen.Line("")
		row := func(i int) []string { return processRow(state.Processes[i]) }
		screen.Table(processClass().Columns, len(state.Processes), row)
	}
	if why := state.Engine.WhyNotBPF; why != "" {
		screen.Line("The engine is %s, since %s.", state.Engine.Name, why)
	} else if state.Engine.Name != "" {
		screen.Line("The engine is %s.", state.Engine.Name)
	}
	if state.Kept != "" {
		screen.Line("Kept as %q: the probes outlive probesh, until disarm().", state.Kept)
	}
	screen.Styled(console.Accent, "Next: %s", nextStep(state))
	c.Console.Out.Printf("%s", screen.String())
	return starlark.None, nil
}

func nextStep(state session.Status) string {
	switch {
	case slices.ContainsFunc(state.Processes, (*session.Process).Running) && len(state.Probes) > 0:
		return "t = read_trace(seconds = 5)"
	case state.Unread > 0:
		return fmt.Sprintf("t = read_trace(), for the %s not yet read", render.Plural(state.Unread, "event"))
	case len(state.Probes) == 0:
		return `arm(resolve("libc", "malloc"))`
	case slices.ContainsFunc(state.Probes, (*session.Probe).Everywhere):
		return "t = read_trace(seconds = 5)"
	}
	return `proc = launch(["PROGRAM", "ARG"]), or attach(PID)`
}
