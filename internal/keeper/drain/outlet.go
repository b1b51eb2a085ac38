package drain

import (
	"errors"
	"io"
	"sync"

	"probesh/internal/keeper/wire"
)

// Outlet is the way to the shell. Replies go at once. Data waits until the shell has
// room for it, and meanwhile stays in the kernel, which counts what it loses.
type Outlet struct {
	*wire.Writer
	// credit holds a token for each frame of data that may be sent.
	credit  chan struct{}
	stopped chan struct{}
	// StopData ends every wait for credit.
	StopData func()
}

var errStopped = errors.New("the shell takes no more data")

// NewOutlet writes frames to out.
func NewOutlet(out io.Writer) *Outlet {
	o := &Outlet{Writer: wire.NewWriter(out), credit: make(chan struct{}, wire.Window), stopped: make(chan struct{})}
	o.StopData = sync.OnceFunc(func() { close(o.stopped) })
	for range wire.Window / wire.CreditFrames {
		o.AddCredit()
	}
	return o
}

// AddCredit takes a frame of wire.KindCredit.
func (o *Outlet) AddCredit() {
	for range wire.CreditFrames {
		select {
		case o.credit <- struct{}{}:
		default:
		}
	}
}

func (o *Outlet) awaitCredit() error {
	select {
	case <-o.credit:
		return nil
	case <-o.stopped:
		return errStopped
	}
}

func (o *Outlet) sendData(kind wire.Kind, body []byte) error {
	if err := o.awaitCredit(); err != nil {
		return err
	}
	return o.Write(kind, body)
}

func (o *Outlet) sendPages(pages wire.Pages) error {
	if err := o.awaitCredit(); err != nil {
		return err
	}
	return o.WritePages(pages)
}
