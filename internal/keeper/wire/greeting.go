package wire

import (
	"fmt"
	"slices"
)

// Protocol numbers the messages of this package. Both ends must have the same.
const Protocol = 3

// Greeting is the keeper's first frame. It says what the shell is talking to.
type Greeting struct {
	Protocol int
	// Version is that of the keeper's probesh.
	Version string
	// Arch is the machine's architecture, as Go names it.
	Arch string
	// Kernel is the kernel's release, as uname gives it.
	Kernel string
	// Boot identifies this boot of the machine, or is empty.
	Boot     string
	CPUs     int
	Features []Feature
	// NoBPF says why the kernel cannot run the BPF engine, if it cannot.
	NoBPF string
	PID   int32
	// Time is the machine's clock, as in a Reply.
	Time int64
	// Epoch is the time of day at which that clock read 0, in nanoseconds since 1970.
	Epoch int64
	// Host is the machine's name.
	Host string
}

// Feature is something that not every machine has.
type Feature string

// HostPIDs says that the keeper numbers threads as the kernel's trace records
// do, which it does not inside a pid namespace.
const HostPIDs Feature = "host-pids"

// Has says whether the machine has a feature.
func (g *Greeting) Has(feature Feature) bool { return slices.Contains(g.Features, feature) }

// Check says why the shell cannot work with the keeper that sent this, if it cannot.
func (g *Greeting) Check() error {
	if g.Protocol != Protocol {
		return fmt.Errorf("the keeper is probesh %s, which speaks protocol %d and not %d; "+
			"if probesh was just upgraded, start it again", g.Version, g.Protocol, Protocol)
	}
	return nil
}
