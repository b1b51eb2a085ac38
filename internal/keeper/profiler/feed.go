package profiler

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/drain"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
)

// feed is a recording as a drain.Feed.
//
// It reads the rings by itself, and often: they hold only a fraction of a second, and a long
// wait's stack must be read while it lasts. What it makes of them is far smaller, and waits
// for the drainer. So a shell that stops to fetch a file loses nothing.
type feed struct {
	// ready tells the drainer that there is much to send, and wake makes run look at the recording again.
	ready, wake drain.Signal
	done        chan struct{}

	mu        sync.Mutex
	recording *recording
	isStopped bool

	// These belong to the drainer: its round, and the records that it is sending.
	round         int64
	sending, rest []byte
}

// How many bytes of records are worth a round of the drainer's, and how many may wait for one.
const worthSending, mostWaiting = 256 << 10, 64 << 20

func newFeed(settings record.Settings, stream *record.Stream) (f *feed, err error) {
	f = &feed{done: make(chan struct{})}
	var readyErr, wakeErr error
	f.ready, readyErr = drain.NewSignal()
	f.wake, wakeErr = drain.NewSignal()
	if err = errors.Join(readyErr, wakeErr); err == nil {
		f.recording, err = newRecording(settings, stream)
	}
	if err != nil {
		f.ready.Close()
		f.wake.Close()
		return nil, err
	}
	go f.run()
	return f, nil
}

func (f *feed) run() {
	defer close(f.done)
	for fds, pace := f.step(); fds != nil; fds, pace = f.step() {
		_, _ = unix.Poll(fds, int(pace.Milliseconds())) // whatever ends it, it is time to look
	}
}

// step reads the rings, and says what to wait for next. It returns nil once the feed is stopped.
func (f *feed) step() (fds []unix.PollFd, pace time.Duration) {
	f.wake.Clear()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isStopped {
		return nil, 0
	}
	r := f.recording
	fds = []unix.PollFd{{Fd: int32(f.wake), Events: unix.POLLIN}}
	if len(r.out.data) >= mostWaiting { // the kernel counts what it loses meanwhile
		return fds, 10 * time.Millisecond
	}
	began := clock.Now()
	r.readRound(began)
	took := time.Duration(clock.Now() - began)
	if len(r.out.data) >= worthSending {
		f.ready.Set()
	}
	for _, fd := range r.fds() {
		fds = append(fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	// On a slow machine the rounds themselves must leave time for the traced program.
	const restsFor, longestRest = 10, 100 * time.Millisecond
	return fds, max(r.pace(), min(restsFor*took, longestRest))
}

// FDs implements drain.Feed.
func (f *feed) FDs() []int { return []int{int(f.ready)} }

// Read implements drain.Feed.
func (f *feed) Read(room []byte, until int64) (pages wire.Pages, more bool, err error) {
	if until != f.round {
		f.round = until
		f.collect(until)
	}
	size := 0
	for size < len(f.rest) {
		_, next := record.First(f.rest[size:])
		if size+next > len(room) {
			break
		}
		size += next
	}
	pages, f.rest = wire.Pages{Source: record.Source, Data: f.rest[:size]}, f.rest[size:]
	return pages, len(f.rest) > 0, nil
}

// collect takes the records up to a time, and gives the recording the buffer that has been sent.
func (f *feed) collect(until int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.isStopped {
		f.recording.readRound(until)
	}
	f.ready.Clear()
	if cap(f.sending) > 8*worthSending {
		f.sending = nil
	}
	f.sending, f.recording.out.data = f.recording.out.data, f.sending[:0]
	f.rest = f.sending
}

// CheckSoon implements drain.PerCPU.
func (f *feed) CheckSoon() {
	f.update(func(r *recording) {
		for _, ring := range r.rings {
			ring.CheckSoon()
		}
	})
}

func (f *feed) follow(pids []int32, wereRunning bool) {
	f.update(func(r *recording) {
		r.readRound(clock.Now())
		r.follow(pids, wereRunning)
	})
}

// stop ends the records, which can then be read for the last time.
func (f *feed) stop() {
	f.update(func(r *recording) {
		if !f.isStopped {
			r.readRound(clock.Now())
			r.out.add(&record.Record{Kind: record.Stop, Time: r.round})
		}
		f.isStopped = true
	})
	<-f.done
}

func (f *feed) update(change func(*recording)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(f.recording)
	f.wake.Set()
}

func (f *feed) close() {
	f.stop()
	f.recording.close()
	f.ready.Close()
	f.wake.Close()
}
