package keeper

import (
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/sideband"
)

// feed is one of an engine's buffers in the kernel.
type feed interface {
	// FD is the descriptor that wakes poll when the buffer begins to fill up, if any does.
	FD() (fd int, ok bool)
	// Read moves records into room, and says whether it may have more from before
	// until. A busy program never lets its buffer run dry.
	Read(room []byte, until int64) (pages wire.Pages, more bool, err error)
	Close()
}

// drainer copies the kernel's buffers to the shell: whenever one begins to fill
// up, and on request. It has no timer unless it is given a pace, so an idle session
// costs nothing.
type drainer struct {
	out  *outlet
	wake int // an eventfd that makes run look at the fields below again
	done chan struct{}

	mu    sync.Mutex
	feeds []feed
	band  *sideband.Band // nil if there is none
	// switches is nil unless context switches are wanted.
	switches *sideband.Switches
	alarm    *sideband.Alarm
	launched launched
	room     []byte
	// pace is the longest time between two rounds, or 0 for no limit.
	pace time.Duration
	// held leaves everything in the kernel until the first flush.
	held, closed bool
}

func newDrainer(out *outlet, held bool) (*drainer, error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	d := &drainer{out: out, wake: wake, done: make(chan struct{}), room: make([]byte, wire.MaxPages), held: held}
	d.alarm = sideband.NewAlarm()
	go d.run()
	return d, nil
}

func (d *drainer) add(f feed) { d.update(func() { d.feeds = append(d.feeds, f) }) }

func (d *drainer) addSideband() (err error) {
	d.update(func() { d.band, err = sideband.Open() })
	return err
}

func (d *drainer) setPace(pace time.Duration) { d.update(func() { d.pace = pace }) }

// update makes a change between two rounds.
func (d *drainer) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	d.nudge()
}

func (d *drainer) nudge() { _, _ = unix.Write(d.wake, binary.NativeEndian.AppendUint64(nil, 1)) }

func (d *drainer) close() {
	d.update(func() { d.closed = true })
	<-d.done
	for _, f := range d.feeds {
		f.Close()
	}
	if d.band != nil {
		d.band.Close()
	}
	if d.switches != nil {
		d.switches.Close()
	}
	d.alarm.Close()
	_ = unix.Close(d.wake)
}

func (d *drainer) run() {
	defer close(d.done)
	for fds := d.pollSet(); fds != nil; fds = d.pollSet() {
		ready, err := unix.Poll(fds, d.pollTimeout())
		if errors.Is(err, unix.EINTR) {
			continue
		}
		timedOut := ready == 0
		if fds[0].Revents != 0 {
			_, _ = unix.Read(d.wake, make([]byte, 8))
			ready--
		}
		if err == nil && (ready > 0 || timedOut) {
			err = d.drainBusy()
		}
		if errors.Is(err, errStopped) {
			return
		}
		if err != nil {
			_ = d.out.writer.Write(wire.KindFault, []byte(err.Error()))
			return
		}
	}
}

// pollTimeout is in milliseconds, and negative for none.
func (d *drainer) pollTimeout() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held || d.pace == 0 {
		return -1
	}
	return int(max(d.pace.Milliseconds(), 1))
}

// pollSet returns nil once the drainer is closed.
func (d *drainer) pollSet() []unix.PollFd {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	fds := []unix.PollFd{readable(d.wake)}
	if d.held {
		return fds
	}
	for _, fd := range d.alarm.FDs() {
		fds = append(fds, readable(fd))
	}
	for _, f := range d.feeds {
		if fd, ok := f.FD(); ok {
			fds = append(fds, readable(fd))
		}
	}
	if d.band != nil {
		for _, fd := range d.band.FDs() {
			fds = append(fds, readable(fd))
		}
	}
	if d.switches != nil {
		for _, fd := range d.switches.FDs() {
			fds = append(fds, readable(fd))
		}
	}
	return fds
}

func readable(fd int) unix.PollFd { return unix.PollFd{Fd: int32(fd), Events: unix.POLLIN} }

func (d *drainer) drainBusy() error {
	// A record that was begun before a round may be finished after it.
	const unfinished = 10 * time.Millisecond
	size, err := d.round(unfinished)
	if size < wire.MaxPages {
		time.Sleep(time.Millisecond) // before Linux 6.1, poll wakes for every record
	}
	return err
}

// flush sends everything that has been recorded so far.
func (d *drainer) flush() error {
	defer d.nudge() // the round may have changed what there is to poll
	_, err := d.round(0)
	return err
}

// checkCPUs makes sure that the side band covers every CPU from now on.
func (d *drainer) checkCPUs() (err error) {
	d.update(func() {
		d.checkCPUsSoon()
		err = d.forwardSideband()
	})
	return err
}

// checkCPUsSoon has the next round make sure that the side band covers every CPU.
func (d *drainer) checkCPUsSoon() {
	if d.band != nil {
		d.band.CheckSoon()
	}
	if d.switches != nil {
		d.switches.CheckSoon()
	}
}

// round empties every buffer once, and sends a watermark that lies margin
// before its start. It returns how much it read.
func (d *drainer) round(margin time.Duration) (size int, err error) {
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
	if err := d.forwardSwitches(); err != nil {
		return 0, err
	}
	watermark := start - int64(margin)
	return size, d.out.sendData(wire.KindWatermark, binary.LittleEndian.AppendUint64(nil, uint64(watermark)))
}

// forward sends all that a feed has from before a time, and returns its size.
func (d *drainer) forward(f feed, until int64) (size int, err error) {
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

func (d *drainer) forwardSideband() error {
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
