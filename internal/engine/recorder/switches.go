package recorder

import (
	"context"

	"probesh/internal/keeper/wire"
)

// RecordSwitches turns the recording of context switches on or off, for the
// keeper's session or, if it has none yet, for the next.
func (r *Recorder) RecordSwitches(ctx context.Context, on bool) error {
	r.Collector.ExpectSwitches()
	if r.session != nil {
		if err := r.Send(ctx, wire.Request{Switches: &on}); err != nil {
			return err
		}
	}
	r.wantsSwitches = on
	return nil
}
