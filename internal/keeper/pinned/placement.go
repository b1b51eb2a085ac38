package pinned

import (
	"io"
	"slices"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// Inspect looks at each breakpoint that a process maps as code. Only "breakpoint or not"
// leaves the keeper, never a process's memory.
func (p Files) Inspect(pid int32, armed Breakpoints) (placements []wire.Placement) {
	mappings, _ := procfs.Mappings(pid)
	memory, err := procfs.OpenMemory(pid)
	if err != nil {
		return nil
	}
	defer func() { _ = memory.Close() }()
	for id, offsets := range armed {
		placement := p[id].placement(memory, mappings, slices.Compact(slices.Sorted(slices.Values(offsets))))
		if len(placement.Present)+len(placement.Missing) > 0 {
			placement.PID = pid
			placements = append(placements, placement)
		}
	}
	return placements
}

func (f *file) placement(memory io.ReaderAt, mappings []procfs.Mapping, offsets []uint64) wire.Placement {
	placement := wire.Placement{File: f.ID}
	for _, m := range mappings {
		if f.handle == nil || m.File != f.mapped || !m.Executable {
			continue
		}
		for _, offset := range offsets {
			address, inside := m.AddressOf(offset)
			if !inside {
				continue
			}
			switch patched, readable := f.patched(memory, address, offset); {
			case patched:
				placement.Present = append(placement.Present, offset)
			case readable:
				placement.Missing = append(placement.Missing, offset)
			}
		}
	}
	slices.Sort(placement.Present)
	slices.Sort(placement.Missing)
	return placement
}
