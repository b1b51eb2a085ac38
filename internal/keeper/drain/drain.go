// Package drain copies the kernel's buffers to the shell, in rounds that end with a watermark.
package drain

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/sideband"
)

// Feed is some of a source's buffers in the kernel. The drainer calls one method at a time.
type Feed interface {
	// FDs are the descriptors that wake poll when a buffer begins to fill up.
	FDs() []int
	// Read gives the next run of data, which is no longer than room and may lie in it. It says
	// whether it may have more from before until, which is the same all through a round.
	Read(room []byte, until int64) (pages wire.Pages, more bool, err error)
}

// PerCPU is a Feed with perf events, which a CPU loses when it goes offline.
type PerCPU interface {
	// CheckSoon has the next Read make sure that every CPU is covered.
	CheckSoon()
}

// Drainer copies the kernel's buffers to the shell: whenever one begins to fill
// up, and on request. It has no timer unless it is given a pace, so an idle session
// costs nothing.
type Drainer struct {
	out  *Outlet
	wake Signal // makes run look at the fields below again
	done chan struct{}

	mu       sync.Mutex
	feeds    []Feed
	band     *sideband.Band // nil if there is none
	alarm    *sideband.Alarm
	launched launched
	room     []byte
	// pace is the longest time between two rounds, or 0 for no limit.
	pace time.Duration
	// held leaves everything in the kernel until the first flush.
	held, closed bool
}

// New starts a drainer. If held, it leaves everything in the kernel until the first Flush.
func New(out *Outlet, held bool) (*Drainer, error) {
	wake, err := NewSignal()
	if err != nil {
		return nil, err
	}
	d := &Drainer{out: out, wake: wake, done: make(chan struct{}), room: make([]byte, wire.MaxPages), held: held}
	d.alarm = sideband.NewAlarm()
	go d.run()
	return d, nil
}

// Add has a feed drained from now on.
func (d *Drainer) Add(f Feed) { d.Update(func() { d.feeds = append(d.feeds, f) }) }

// Remove drains a feed for the last time. Its owner may then close it.
func (d *Drainer) Remove(f Feed) (err error) {
	d.Update(func() {
		d.feeds = slices.DeleteFunc(d.feeds, func(other Feed) bool { return other == f })
		_, err = d.forward(f, clock.Now())
	})
	return err
}

// AddSideband starts the side band.
func (d *Drainer) AddSideband() (err error) {
	d.Update(func() { d.band, err = sideband.Open() })
	return err
}

// SetPace sets the longest time between two rounds.
func (d *Drainer) SetPace(pace time.Duration) { d.Update(func() { d.pace = pace }) }

// Update makes a change between two rounds.
func (d *Drainer) Update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	d.wake.Set()
}

// Close stops draining. The feeds are their owners' to close.
func (d *Drainer) Close() {
	d.Update(func() { d.closed = true })
	<-d.done
	if d.band != nil {
		d.band.Close()
	}
	d.alarm.Close()
	d.wake.Close()
}

func (d *Drainer) run() {
	defer close(d.done)
	for fds := d.pollSet(); fds != nil; fds = d.pollSet() {
		ready, err := unix.Poll(fds, d.pollTimeout())
		if errors.Is(err, unix.EINTR) {
			continue
		}
		timedOut := ready == 0
		if fds[0].Revents != 0 {
			d.wake.Clear()
			ready--
		}
		if err == nil && (ready > 0 || timedOut) {
			err = d.drainBusy()
		}
		if errors.Is(err, errStopped) {
			return
		}
		if err != nil {
			_ = d.out.Write(wire.KindFault, []byte(err.Error()))
			return
		}
	}
}

// pollTimeout is in milliseconds, and negative for none.
func (d *Drainer) pollTimeout() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held || d.pace == 0 {
		return -1
	}
	return int(max(d.pace.Milliseconds(), 1))
}

// pollSet returns nil once the drainer is closed.
func (d *Drainer) pollSet() []unix.PollFd {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	fds := []unix.PollFd{readable(int(d.wake))}
	if d.held {
		return fds
	}
	for _, fd := range d.alarm.FDs() {
		fds = append(fds, readable(fd))
	}
	for _, f := range d.feeds {
		for _, fd := range f.FDs() {
			fds = append(fds, readable(fd))
		}
	}
	if d.band != nil {
		for _, fd := range d.band.FDs() {
			fds = append(fds, readable(fd))
		}
	}
	return fds
}

func readable(fd int) unix.PollFd { return unix.PollFd{Fd: int32(fd), Events: unix.POLLIN} }

func (d *Drainer) drainBusy() error {
	// A record that was begun before a round may be finished after it.
	const unfinished = 10 * time.Millisecond
	size, err := d.round(unfinished)
	if size < wire.MaxPages {
		time.Sleep(time.Millisecond) // before Linux 6.1, poll wakes for every record
	}
	return err
}

// Flush sends everything that has been recorded so far.
func (d *Drainer) Flush() error {
	defer d.wake.Set() // the round may have changed what there is to poll
	_, err := d.round(0)
	return err
}

// CheckCPUs makes sure that the side band covers every CPU from now on.
func (d *Drainer) CheckCPUs() (err error) {
	d.Update(func() {
		d.checkCPUsSoon()
		err = d.forwardSideband()
	})
	return err
}

// checkCPUsSoon has the next round make sure that the side band covers every CPU.
func (d *Drainer) checkCPUsSoon() {
	if d.band != nil {
		d.band.CheckSoon()
	}
	for _, f := range d.feeds {
		if perCPU, ok := f.(PerCPU); ok {
			perCPU.CheckSoon()
		}
	}
}

// round empties every buffer once, and sends a watermark that lies margin
// before its start. It returns how much it read.
func (d *Drainer) round(margin time.Duration) (size int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.held = false
	if d.alarm.Silence() {
		d.checkCPUsSoon()
	}
	start := clock.Now()
	for _, f := range d.feeds {
		n, err := d.forward(f, start)
		if err != nil {
			return 0, err
		}
		size += n
	}
	// These come second, so that they tell of every thread in the pages above.
	if err := d.forwardSideband(); err != nil {
		return 0, err
	}
	watermark := start - int64(margin)
	return size, d.out.sendData(wire.KindWatermark, binary.LittleEndian.AppendUint64(nil, uint64(watermark)))
}

// forward sends all that a feed has from before a time, and returns its size.
func (d *Drainer) forward(f Feed, until int64) (size int, err error) {
	for {
		pages, more, err := f.Read(d.room, until)
		if err == nil && (len(pages.Data) > 0 || pages.Lost > 0) {
			err = d.out.sendPages(pages)
		}
		size += len(pages.Data)
		if err != nil || !more {
			return size, err
		}
	}
}

func (d *Drainer) forwardSideband() error {
	if d.band == nil {
		return nil
	}
	data := d.band.Drain()
	d.launched.note(data)
	for records := range sideband.Chunks(data, wire.MaxPages) {
		if err := d.out.sendData(wire.KindSideband, records); err != nil {
			return err
		}
	}
	return nil
}

// RaisePriority lets the keeper keep up with whole stacks, which can come at a gigabyte
// a second, while the traced programs fill every CPU. For smaller records it would only
// add context switches. New threads inherit it, and a container may refuse it.
func RaisePriority() {
	const niceness = -10
	for _, tid := range procfs.ThreadIDs(int32(os.Getpid())) {
		_ = unix.Setpriority(unix.PRIO_PROCESS, int(tid), niceness)
	}
}
