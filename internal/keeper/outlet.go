package keeper

import (
	"encoding/json"
	"errors"
	"io"
	"sync"

	"probesh/internal/keeper/wire"
)

// outlet is the way to the shell. Replies go at once. Data waits until the shell has
// room for it, and meanwhile stays in the kernel, which counts what it loses.
type outlet struct {
	writer *wire.Writer
	// credit holds a token for each frame of data that may be sent.
	credit   chan struct{}
	stopped  chan struct{}
	stopData func()
}

var errStopped = errors.New("the shell takes no more data")

func newOutlet(out io.Writer) *outlet {
	o := &outlet{writer: wire.NewWriter(out), credit: make(chan struct{}, wire.Window), stopped: make(chan struct{})}
	o.stopData = sync.OnceFunc(func() { close(o.stopped) })
	for range wire.Window / wire.CreditFrames {
		o.addCredit()
	}
	return o
}

func (o *outlet) addCredit() {
	for range wire.CreditFrames {
		select {
		case o.credit <- struct{}{}:
		default:
		}
	}
}

func (o *outlet) awaitCredit() error {
	select {
	case <-o.credit:
		return nil
	case <-o.stopped:
		return errStopped
	}
}

func (o *outlet) sendData(kind wire.Kind, body []byte) error {
	if err := o.awaitCredit(); err != nil {
		return err
	}
	return o.writer.Write(kind, body)
}

func (o *outlet) sendPages(pages wire.Pages) error {
	if err := o.awaitCredit(); err != nil {
		return err
	}
	return o.writer.WritePages(pages)
}

func (o *outlet) sendJSON(kind wire.Kind, message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return o.writer.Write(kind, body)
}
