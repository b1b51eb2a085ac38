package engine

import (
	"context"

	"probesh/internal/engine/calls"
)

// Source is the shell's half of a source of events. When it is made, it gives the collector a
// collect.Reader for the data of its other half.
type Source interface {
	// Takes says whether it is the one to record a probe. An error says that it is, and cannot.
	Takes(p *Probe, chosen Choice) (bool, error)
	// Arm gives probes of one audience to the kernel, and returns those that it refused.
	// After an error, or any refusal without partial, none of them is armed.
	Arm(ctx context.Context, probes []*Probe, partial bool) ([]Refusal, error)
	// Disarm removes probes that it has armed, once their events have reached the collector.
	Disarm(ctx context.Context, probes []*Probe) error
	// Configure changes the settings, or none of them.
	Configure(ctx context.Context, settings Settings) error
	// Forget follows the death of the keeper, and drops every probe without a request.
	Forget()
}

// Committer is a Source whose Disarm may leave breakpoints in the kernel, to remove many at once.
type Committer interface {
	// Commit finishes what Disarm put off.
	Commit(ctx context.Context) error
}

// Counter is a Source whose hits the kernel counts, which verdicts go by.
type Counter interface {
	// Counts reads the count of each armed probe. With reset, Reached then starts afresh.
	Counts(ctx context.Context, reset bool) (map[calls.Key]Count, error)
}

// Count is the kernel's account of one probe.
type Count struct {
	// Hits counts its calls by any process, before any filter. It never goes down.
	Hits uint64
	// Reached says whether its audience hit it, even if the filter dropped the record.
	// It is nil if the source cannot tell.
	Reached *bool
	// Strangers counts those among Hits that were not its audience's. It is nil if the source cannot tell.
	Strangers *uint64
}

// Summarizer is a Source that leaves some hits in the kernel, and sends only their number.
type Summarizer interface {
	// RecordAll has it send every hit, as it must while its probes move to another source.
	RecordAll(ctx context.Context) error
}

// Prover is a Source that can show that it works, before its silence is trusted.
type Prover interface {
	// Prove tries it on probesh's own code, if it has been in use.
	Prove(ctx context.Context) error
}
