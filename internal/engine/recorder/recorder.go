// Package recorder is what all engines share: the connection to a keeper and its
// session, the files that it pins, what is known of processes, and the collector.
package recorder

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"probesh/internal/engine/collect"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/target"
)

// Recorder starts a keeper on first need. It is not safe for concurrent use.
type Recorder struct {
	Collector *collect.Collector
	Target    target.Target

	connecting sync.Mutex
	keeper     atomic.Pointer[client.Client]
	// session is nil until the keeper has begun or adopted one.
	session *wire.Session

	files    []*File
	lastFile wire.FileID

	// following says that the kernel has been told of a process to trace, and
	// surveyed that the census has been told of every process.
	following, surveyed bool
	// held says that the keeper has sent nothing yet of a session that it adopted.
	held          bool
	wantsSwitches bool
	// placements has what each process's memory showed when it was last seen.
	placements map[placeKey]wire.Placement
}

// New returns a recorder that has touched nothing yet.
func New(machine target.Target, collector *collect.Collector) *Recorder {
	return &Recorder{Target: machine, Collector: collector, placements: map[placeKey]wire.Placement{}}
}

// Connect starts the keeper, unless it runs. That may ask the user for a password.
func (r *Recorder) Connect(ctx context.Context) error {
	_, err := r.connect(ctx)
	return err
}

func (r *Recorder) connect(ctx context.Context) (*client.Client, error) {
	r.connecting.Lock()
	defer r.connecting.Unlock()
	if keeper := r.keeper.Load(); keeper != nil {
		return keeper, nil
	}
	conn, err := r.Target.StartKeeper(ctx)
	if err != nil {
		return nil, err
	}
	keeper, err := client.Connect(conn, r.Collector)
	if err != nil {
		return nil, fmt.Errorf("cannot start the keeper: %w", err)
	}
	r.keeper.Store(keeper)
	return keeper, nil
}

// Greeting describes the keeper and its machine. It is zero before Connect.
func (r *Recorder) Greeting() *wire.Greeting {
	if r.keeper.Load() == nil {
		return &wire.Greeting{}
	}
	return &r.keeper.Load().Greeting
}

// Now is the traced machine's clock, as of the keeper's latest reply.
func (r *Recorder) Now() int64 {
	if r.keeper.Load() == nil {
		return 0
	}
	return r.keeper.Load().Now()
}

// Session describes the keeper's session. It is nil until that has begun.
func (r *Recorder) Session() *wire.Session { return r.session }

// Ask makes a request that needs a keeper, but no session. It alone is safe for concurrent use.
func (r *Recorder) Ask(ctx context.Context, request wire.Request) (wire.Reply, error) {
	keeper, err := r.connect(ctx)
	if err != nil {
		return wire.Reply{}, err
	}
	return keeper.Call(ctx, request)
}

// Call makes a request of the keeper's session, which it begins if it must.
func (r *Recorder) Call(ctx context.Context, request wire.Request) (wire.Reply, error) {
	replies, err := r.CallAll(ctx, request)
	return replies[0], err
}

// CallAll is Call for several requests, in one round trip.
func (r *Recorder) CallAll(ctx context.Context, requests ...wire.Request) ([]wire.Reply, error) {
	if err := r.Connect(ctx); err != nil {
		return make([]wire.Reply, len(requests)), err
	}
	for _, request := range requests {
		r.held = r.held && request.Flush == nil
	}
	if r.session != nil {
		return r.keeper.Load().CallAll(ctx, requests...)
	}
	opening := append([]wire.Request{{Begin: &wire.None{}}}, r.opening()...)
	replies, err := r.keeper.Load().CallAll(ctx, append(opening, requests...)...)
	r.session = replies[0].Session
	return replies[len(opening):], err
}

// remotePace bounds the events that a dropped link takes with it.
const remotePace = 200 * time.Millisecond

// opening returns the requests that follow the start of every session.
func (r *Recorder) opening() (requests []wire.Request) {
	if r.wantsSwitches {
		requests = append(requests, wire.Request{Switches: new(true)})
	}
	if r.Target.IsRemote() {
		requests = append(requests, wire.Request{Pace: remotePace})
	}
	return requests
}

// Send makes a request whose reply says only whether it worked.
func (r *Recorder) Send(ctx context.Context, request wire.Request) error {
	_, err := r.Call(ctx, request)
	return err
}

// Flush brings the collector up to the present.
func (r *Recorder) Flush(ctx context.Context) error {
	if r.session == nil {
		return nil
	}
	return r.Send(ctx, wire.Request{Flush: &wire.None{}})
}

// Draining says whether events may have left the kernel for the collector.
func (r *Recorder) Draining() bool { return !r.held }

// Adopt takes over the session that another keeper left, with its files. Its
// events wait for the next Flush.
func (r *Recorder) Adopt(ctx context.Context, adopt wire.Adopt, files []*File) error {
	for _, f := range files {
		adopt.Files = append(adopt.Files, wire.AdoptedFile{File: f.Identity, Mapped: f.Mapped})
		r.lastFile = max(r.lastFile, f.Identity.ID)
	}
	reply, err := r.Ask(ctx, wire.Request{Adopt: &adopt})
	if err != nil {
		return err
	}
	if reply.Session == nil {
		return errors.New("the keeper did not describe the session")
	}
	r.session, r.files, r.held = reply.Session, files, true
	r.noteAliases(files)
	if _, err := r.CallAll(ctx, r.opening()...); err != nil {
		return err
	}
	return r.catchUp(ctx)
}

// Gone is closed once the keeper has ended. It is nil if there is none.
func (r *Recorder) Gone() <-chan struct{} {
	if r.keeper.Load() == nil {
		return nil
	}
	return r.keeper.Load().Gone()
}

// Err says how the keeper ended, if it has.
func (r *Recorder) Err() error {
	if r.keeper.Load() == nil {
		return nil
	}
	return r.keeper.Load().Err()
}

// Close ends the keeper, which removes its session unless that is kept. The next
// request starts another.
func (r *Recorder) Close() error {
	if r.keeper.Load() == nil {
		return nil
	}
	err := r.keeper.Load().Close()
	r.keeper.Store(nil)
	r.session, r.files = nil, nil
	r.following, r.surveyed = false, false
	return err
}
