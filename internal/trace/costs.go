package trace

import "sync"

// Costs is the time, in nanoseconds, that a probe itself takes. 0 is not known.
type Costs struct {
	// Overhead is what it adds to each of its own spans.
	Overhead int64
	// PerCall is what each of its calls costs the program in all, and so adds to a
	// span around that call.
	PerCall int64
}

// Gauge measures a probe's Costs when they are first asked for.
type Gauge struct{ read func() Costs }

// NewGauge returns a Gauge that calls measure at most once.
func NewGauge(measure func() Costs) *Gauge { return &Gauge{sync.OnceValue(measure)} }

// Costs returns those that were saved with the probe, or else has its Gauge measure them.
func (p *Probe) Costs() Costs {
	if p.Gauge != nil {
		return p.Gauge.read()
	}
	return Costs{p.Overhead, p.PerCall}
}

// DropGauges leaves unknown the costs that were not saved with the probes, so that
// nothing that reads the trace starts a measurement.
func (t *Trace) DropGauges() {
	t.window.Usage.Pricer = nil
	for i := range t.store.probes {
		t.store.probes[i].Gauge = nil
	}
}
