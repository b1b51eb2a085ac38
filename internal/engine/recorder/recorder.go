// Package recorder is what all sources share: the connection to a keeper and its
// session, the files that it pins, what is known of processes, and the collector.
package recorder

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"probesh/internal/base/onecpu"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/target"
)

// Recorder starts a keeper on first need. It is not safe for concurrent use.
type Recorder struct {
	*collect.Collector
	Target target.Target

	connecting sync.Mutex
	keeper     atomic.Pointer[client.Client]
	// session is nil until the keeper has begun or adopted one.
	session *wire.Session

	files    []*File
	lastFile wire.FileID

	// following says that the kernel has been told of a process to trace, and
	// surveyed that the census has been told of every process.
	following, surveyed bool
	// roots are the processes that were launched or attached.
	roots   []int32
	cpuTime wire.CPUTime
	// held says that the keeper has sent nothing yet of a session that it adopted.
	held bool
	// standing has the requests that follow the start of every session, by method.
	standing map[string]wire.Request
	// placements has what each process's memory showed when it was last seen.
	placements map[placeKey]wire.Placement
}

// remotePace bounds the events that a dropped link takes with it.
const remotePace = 200 * time.Millisecond

// New returns a recorder that has touched nothing yet.
func New(machine target.Target, collector *collect.Collector) *Recorder {
	r := &Recorder{Target: machine, Collector: collector}
	r.standing, r.placements = map[string]wire.Request{}, map[placeKey]wire.Placement{}
	if machine.IsRemote() {
		r.standing[string(wire.SetPace)] = wire.SetPace.Request(remotePace)
	}
	return r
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

// SessionID names the keeper's session. It is empty until that has begun.
func (r *Recorder) SessionID() string {
	if r.session == nil {
		return ""
	}
	return r.session.ID
}

// Call implements wire.Caller. It starts the keeper and begins its session, if it must.
// For requests of wire.MachineScope it is safe for concurrent use.
func (r *Recorder) Call(ctx context.Context, request wire.Request) (wire.Reply, error) {
	keeper, err := r.connect(ctx)
	if err != nil {
		return wire.Reply{}, err
	}
	if request.Scope() == wire.MachineScope { // of which only the wait for a password is long enough to give up
		return keeper.Call(context.WithoutCancel(ctx), request)
	}
	r.held = r.held && request.Method != string(wire.Flush)
	if r.session != nil {
		return keeper.Call(ctx, request)
	}
	finish := r.begin(keeper, nil)
	reply := keeper.Send(request)
	if err := finish(ctx); err != nil {
		return wire.Reply{}, err
	}
	return keeper.Await(ctx, reply)
}

// begin sends what starts a session. Its result waits for the replies.
func (r *Recorder) begin(keeper *client.Client, adoption *wire.Adoption) (finish func(context.Context) error) {
	begun := keeper.Send(wire.Begin.Request(adoption))
	var others []<-chan wire.Reply
	for _, request := range r.standing {
		others = append(others, keeper.Send(request))
	}
	return func(ctx context.Context) error {
		reply, gone := keeper.Await(ctx, begun)
		session, err := wire.Begin.Result(reply)
		if err = cmp.Or(gone, err); err != nil {
			return err
		}
		r.session = &session
		for _, other := range others {
			reply, gone := keeper.Await(ctx, other)
			err = cmp.Or(err, gone, reply.Err())
		}
		return err
	}
}

// Set makes a request of the keeper's session, if there is one, and of each later session as
// it begins. It takes the place of an earlier request of its method.
func (r *Recorder) Set(ctx context.Context, request wire.Request) error {
	if r.session != nil {
		if reply, err := r.Call(ctx, request); err != nil || reply.Error != nil {
			return cmp.Or(err, reply.Err())
		}
	}
	r.standing[request.Method] = request
	return nil
}

// UseOneCPU has the shell and the keeper each run on one CPU at a time, or on all again.
func (r *Recorder) UseOneCPU(ctx context.Context, on bool) error {
	onecpu.Set(on)
	if r.session == nil {
		return nil
	}
	_, err := wire.UseOneCPU.Call(ctx, r, on)
	return err
}

// Flush brings the collector up to the present.
func (r *Recorder) Flush(ctx context.Context) error {
	if r.session == nil {
		return nil
	}
	epoch, err := wire.Flush.Call(ctx, r, wire.None{})
	if err == nil {
		r.Greeting().Epoch = epoch
	}
	return err
}

// FlushAndMeasure is Flush, and brings CPUTime up to date in the same round trip.
func (r *Recorder) FlushAndMeasure(ctx context.Context) error {
	if r.session == nil {
		return nil
	}
	keeper := r.keeper.Load()
	measured := keeper.Send(wire.MeasureCPU.Request(wire.None{}))
	if err := r.Flush(ctx); err != nil {
		return err
	}
	reply, err := keeper.Await(ctx, measured)
	r.cpuTime, _ = wire.MeasureCPU.Result(reply) // or it is not known
	return err
}

// CPUTime implements engine.Reading.
func (r *Recorder) CPUTime() wire.CPUTime { return r.cpuTime }

// Draining says whether events may have left the kernel for the collector.
func (r *Recorder) Draining() bool { return !r.held }

// Adopt takes over the session that another keeper left, with its files. Its
// events wait for the next Flush.
func (r *Recorder) Adopt(ctx context.Context, adopt wire.Adoption, files []*File) error {
	for _, f := range files {
		adopt.Files = append(adopt.Files, wire.AdoptedFile{File: f.Identity, Mapped: f.Mapped})
		r.lastFile = max(r.lastFile, f.Identity.ID)
	}
	keeper, err := r.connect(ctx)
	if err != nil {
		return err
	}
	if err := r.begin(keeper, &adopt)(ctx); err != nil {
		return err
	}
	r.files, r.held = files, true
	r.noteAliases(files)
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
	r.session, r.files, r.roots = nil, nil, nil
	r.following, r.surveyed = false, false
	return err
}
