package keeper

import (
	"probesh/internal/keeper/ftrace"
	"probesh/internal/keeper/profiler"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/keeper/source"
	"probesh/internal/keeper/uprobes"
	"probesh/internal/keeper/wire"
)

// sources has every source of events, by the name that its requests bear.
var sources = map[wire.Source]opener{
	wire.Ftrace:   openerOf(ftrace.Open),
	uprobes.Name:  openerOf(uprobes.Open),
	record.Source: openerOf(profiler.Open),
}

type opener func(*source.Host) (source.Source, error)

func openerOf[S source.Source](open func(*source.Host) (S, error)) opener {
	return func(host *source.Host) (source.Source, error) { return open(host) }
}
