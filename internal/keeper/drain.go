package keeper

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/sideband"
	"probesh/internal/kernel/tracefs"
)

// drainer copies the kernel's buffers to the shell: whenever one begins to fill
// up, and on request. It has no timer, so an idle session costs nothing.
type drainer struct {
	out  *wire.Writer
	wake int // an eventfd that makes run look at the fields below again
	done chan struct{}
	// reported are the losses of an adopted session that are not news.
	reported []wire.Loss

	mu       sync.Mutex
	streams  []*stream
	sideband []*sideband.Source
	pages    []byte
	closed   bool
}

// stream is one CPU's buffer of one instance.
type stream struct {
	*tracefs.Buffer
	audience wire.Audience
	layout   ring.Layout
	lost     uint64 // the losses already reported
	offline  bool
}

func newDrainer(out *wire.Writer) (*drainer, error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	d := &drainer{out: out, wake: wake, done: make(chan struct{}), pages: make([]byte, wire.MaxPages)}
	go d.run()
	return d, nil
}

func (d *drainer) add(audience wire.Audience, instance *tracefs.Instance, layout ring.Layout) error {
	buffers, err := instance.OpenBuffers()
	if err != nil {
		return err
	}
	d.update(func() {
		for _, buffer := range buffers {
			s := &stream{Buffer: buffer, audience: audience, layout: layout}
			for _, loss := range d.reported {
				if loss.Audience == audience && int(loss.CPU) == buffer.CPU {
					total, _ := s.Lost()
					s.lost = min(loss.Records, total)
				}
			}
			d.streams = append(d.streams, s)
		}
	})
	return nil
}

func (d *drainer) addSideband() (err error) {
	d.update(func() {
		var cpus []int
		for _, s := range d.streams {
			cpus = append(cpus, s.CPU)
		}
		slices.Sort(cpus)
		d.sideband, err = sideband.Open(slices.Compact(cpus))
	})
	return err
}

func (d *drainer) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	_, _ = unix.Write(d.wake, binary.NativeEndian.AppendUint64(nil, 1))
}

func (d *drainer) close() {
	d.update(func() { d.closed = true })
	<-d.done
	for _, s := range d.streams {
		s.Close()
	}
	for _, source := range d.sideband {
		source.Close()
	}
	_ = unix.Close(d.wake)
}

func (d *drainer) run() {
	defer close(d.done)
	for fds := d.pollSet(); fds != nil; fds = d.pollSet() {
		ready, err := unix.Poll(fds, -1)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if fds[0].Revents != 0 {
			_, _ = unix.Read(d.wake, make([]byte, 8))
			ready--
		}
		if err == nil && ready > 0 {
			err = d.drainBusy()
		}
		if err != nil {
			_ = d.out.Write(wire.KindFault, []byte(err.Error()))
			return
		}
	}
}

// pollSet returns nil once the drainer is closed.
func (d *drainer) pollSet() []unix.PollFd {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	fds := []unix.PollFd{{Fd: int32(d.wake), Events: unix.POLLIN}}
	for _, s := range d.streams {
		if !s.offline {
			fds = append(fds, unix.PollFd{Fd: int32(s.FD()), Events: unix.POLLIN})
		}
	}
	for _, source := range d.sideband {
		fds = append(fds, unix.PollFd{Fd: int32(source.FD()), Events: unix.POLLIN})
	}
	return fds
}

func (d *drainer) drainBusy() error {
	// A record that was begun before a round may be finished after it.
	const unfinished = 10 * time.Millisecond
	_, size, err := d.round(unfinished)
	if size < wire.MaxPages {
		time.Sleep(time.Millisecond) // before Linux 6.1, poll wakes for every record
	}
	return err
}

// flush sends everything that was recorded before the time that it returns.
func (d *drainer) flush() (int64, error) {
	now, _, err := d.round(0)
	return now, err
}

// round empties every buffer once, and sends a watermark that lies margin
// before its start. It returns that start, and how much it read.
func (d *drainer) round(margin time.Duration) (start int64, size int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	start = wire.Now()
	for _, s := range d.streams {
		for more := true; more; {
			var n int
			if n, more, err = d.forward(s, start); err != nil {
				return 0, 0, err
			}
			size += n
		}
	}
	// These come second, so that they tell of every thread in the pages above.
	var records []byte
	for _, source := range d.sideband {
		records = source.Drain(records)
	}
	if len(records) > 0 {
		if err := d.out.Write(wire.KindSideband, records); err != nil {
			return 0, 0, err
		}
	}
	return start, size, d.out.Write(wire.KindWatermark, binary.LittleEndian.AppendUint64(nil, uint64(start-int64(margin))))
}

// forward sends one frame of a stream's pages, and says whether it may have
// more from before until. A busy program never lets its buffer run dry.
func (d *drainer) forward(s *stream, until int64) (size int, more bool, err error) {
	lossy := false
	for more = true; more && size+s.layout.PageSize <= len(d.pages); {
		page := d.pages[size:][:s.layout.PageSize]
		more, err = s.ReadPage(page)
		if s.offline = errors.Is(err, tracefs.ErrOffline); err != nil && !s.offline {
			return 0, false, err
		}
		if more {
			size, lossy, more = size+len(page), lossy || s.layout.FollowsLoss(page), s.layout.Time(page) <= until
		}
	}
	if size == 0 {
		return 0, false, nil
	}
	pages := wire.Pages{Audience: s.audience, CPU: uint16(s.CPU), Data: d.pages[:size]}
	if lossy {
		total, err := s.Lost()
		if err != nil {
			return 0, false, fmt.Errorf("cannot count lost events: %w", err)
		}
		pages.Lost, s.lost = total-min(total, s.lost), total
	}
	return size, more, d.out.WritePages(pages)
}

// cleared notes that the kernel has emptied the buffers and their counts.
func (d *drainer) cleared() {
	d.update(func() {
		for _, s := range d.streams {
			total, _ := s.Lost()
			s.lost = min(s.lost, total)
		}
	})
}
