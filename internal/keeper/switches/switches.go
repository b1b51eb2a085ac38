// Package switches is the keeper's half of the source of context switches.
package switches

import (
	"errors"
	"fmt"

	"probesh/internal/keeper/source"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/sideband"
)

// Name is the source's. Its data is for sideband.DecodeSwitches.
const Name wire.Source = "switches"

// Record starts or stops the recording.
const Record wire.Method[bool, wire.None] = "switches/record"

// Source records the switches of the whole machine.
type Source struct {
	host *source.Host
	// Switches is nil while nothing is recorded.
	*sideband.Switches
	unsent []byte
}

// Open records nothing yet.
func Open(host *source.Host) (*Source, error) { return &Source{host: host}, nil }

// Serve implements source.Source.
func (s *Source) Serve(h wire.Handlers) { wire.Obey(h, Record, s.record) }

func (s *Source) record(on bool) (err error) {
	if on == (s.Switches != nil) {
		return nil
	}
	if !on {
		return errors.Join(s.host.Drainer.Remove(s), s.Close())
	}
	s.Switches, err = sideband.OpenSwitches()
	if err != nil {
		return fmt.Errorf("cannot record context switches, which takes a kernel with perf events: %w; "+
			"go without configure(scheduling = True)", err)
	}
	s.host.Drainer.Add(s)
	return nil
}

// Read implements drain.Feed.
func (s *Source) Read(room []byte, _ int64) (wire.Pages, bool, error) {
	if len(s.unsent) == 0 {
		s.unsent = s.Drain()
	}
	size := min(len(s.unsent), len(room)-len(room)%sideband.SwitchSize)
	pages := wire.Pages{Source: Name, Data: s.unsent[:size]}
	s.unsent = s.unsent[size:]
	return pages, len(s.unsent) > 0, nil
}

// Close implements source.Source.
func (s *Source) Close() error {
	if s.Switches != nil {
		s.Switches.Close()
		s.Switches = nil
	}
	return nil
}
