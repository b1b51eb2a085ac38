package session

import (
	"probesh/internal/binary/symbols"
	"probesh/internal/engine/census"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/stacks"
	"probesh/internal/probe"
)

func (p *Probe) hasStacks() bool { return p.Plan != nil && p.Plan.Stack != probe.NoStack }

// preferForeign opens, for the stacks to come, the files that only living processes lead to.
func preferForeign(collector *collect.Collector, library *symbols.Library, living census.Snapshot) {
	seen := map[stacks.Mapping]bool{}
	for _, image := range living.Images {
		var code []stacks.Mapping
		for _, m := range image.Mappings {
			file := stacks.Mapping{Path: m.Path, Inode: m.File.Inode}
			if m.Executable && !seen[file] {
				seen[file] = true
				code = append(code, file)
			}
		}
		for _, foreign := range stacks.OpenForeign(library, image.PID, code) {
			collector.Prefer(foreign)
		}
	}
}
