package session

import (
	"strings"

	"probesh/internal/keeper/wire"
	"probesh/internal/trace"
)

// originOf says where a trace was recorded, and of which program: the latest.
func originOf(keeper *wire.Greeting, processes []*Process) trace.Origin {
	origin := trace.Origin{Host: keeper.Host, Kernel: keeper.Kernel, Arch: keeper.Arch, Epoch: keeper.Epoch}
	if len(processes) > 0 {
		origin.Command = strings.Join(processes[len(processes)-1].Argv, " ")
	}
	return origin
}
