package keeper

import (
	"fmt"
	"slices"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/sideband"
)

// recordSwitches starts or stops the recording of context switches.
func (d *drainer) recordSwitches(on bool) (err error) {
	d.update(func() {
		if on && d.switches == nil {
			d.switches, err = sideband.OpenSwitches()
		} else if !on && d.switches != nil {
			err = d.forwardSwitches()
			d.switches.Close()
			d.switches = nil
		}
	})
	if err != nil {
		return fmt.Errorf("cannot record context switches, which takes a kernel with perf events: %w; "+
			"go without configure(scheduling = True)", err)
	}
	return nil
}

func (d *drainer) forwardSwitches() error {
	if d.switches == nil {
		return nil
	}
	const chunk = wire.MaxPages - wire.MaxPages%sideband.SwitchSize
	for data := range slices.Chunk(d.switches.Drain(), chunk) {
		if err := d.out.sendPages(wire.Pages{Engine: wire.Scheduler, Data: data}); err != nil {
			return err
		}
	}
	return nil
}
