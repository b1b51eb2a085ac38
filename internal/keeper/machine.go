package keeper

import (
	"slices"

	"probesh/internal/keeper/sessions"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/tracefs"
)

// machineHandlers answers the requests that need no session.
func machineHandlers() wire.Handlers {
	h := wire.Handlers{}
	wire.Tracepoints.Answer(h, tracepoints)
	wire.Format.Answer(h, format)
	wire.Sessions.Answer(h, func(wire.None) ([]wire.SessionStatus, error) { return sessions.List() })
	wire.Obey(h, wire.Discard, func(id string) error { return sessions.Discard(sessions.ID(id)) })
	wire.Survey.Answer(h, func(pid int32) ([]procfs.Description, error) { return survey(pid), nil })
	wire.LookUp.Answer(h, lookUp)
	wire.ReadCode.Answer(h, readCode)
	return h
}

func tracepoints(wire.None) ([]string, error) {
	fs, err := tracefs.Mount()
	if err != nil {
		return nil, err
	}
	all, err := fs.Tracepoints()
	return slices.DeleteFunc(all, sessions.IsOurs), err
}

func format(event tracefs.Event) (layout tracefs.Format, err error) {
	fs, err := tracefs.Mount()
	if err == nil && event.IsValid() && !sessions.IsOurs(event.Group) {
		layout, _ = fs.Format(event) // one that cannot be read is as good as none
	}
	return layout, err
}

func survey(pid int32) (processes []procfs.Description) {
	var chosen []procfs.Status
	if pid == 0 {
		chosen = procfs.Living()
	} else {
		chosen = procfs.Family(pid)
	}
	for _, status := range chosen {
		processes = append(processes, procfs.Describe(status))
	}
	return processes
}
