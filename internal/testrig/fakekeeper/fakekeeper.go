// Package fakekeeper plays a keeper's end of the protocol, for the tests of decisions
// that need no kernel.
package fakekeeper

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"sync/atomic"

	"probesh/internal/keeper/wire"
)

// Keeper is a client.Conn whose far end is a function.
type Keeper struct {
	io.Reader
	io.WriteCloser
	// Out sends frames to the shell, and Credits counts those of KindCredit that came from it.
	Out     *wire.Writer
	Credits atomic.Int32

	hangUp io.Closer
}

// Start sends a greeting, and then calls serve with each request, one at a time.
func Start(greeting wire.Greeting, serve func(*Keeper, wire.Request)) *Keeper {
	fromKeeper, toShell := io.Pipe()
	fromShell, toKeeper := io.Pipe()
	k := &Keeper{Reader: fromKeeper, WriteCloser: toKeeper, Out: wire.NewWriter(toShell), hangUp: toShell}
	requests := make(chan wire.Request, wire.Window)
	go k.read(fromShell, requests)
	go func() {
		defer k.Die()
		text, _ := json.Marshal(greeting)
		_ = k.Out.Write(wire.KindGreeting, text) // a shell that has gone needs none
		for request := range requests {
			serve(k, request)
		}
	}()
	return k
}

func (k *Keeper) read(in io.Reader, requests chan<- wire.Request) {
	defer close(requests)
	for {
		kind, body, err := wire.Read(in, func(_ wire.Kind, size int) []byte { return make([]byte, size) })
		request, garbled := wire.ParseRequest(body)
		switch {
		case err != nil:
			return
		case kind == wire.KindCredit:
			k.Credits.Add(1)
		case garbled == nil:
			requests <- request
		}
	}
}

// Reply answers a request.
func (k *Keeper) Reply(request wire.Request, reply wire.Reply) {
	reply.ID = request.ID
	_ = k.Out.WriteReply(reply) // a shell that has gone needs no answer
}

// Watermark says that all data from before a time has been sent.
func (k *Keeper) Watermark(time int64) {
	_ = k.Out.Write(wire.KindWatermark, binary.LittleEndian.AppendUint64(nil, uint64(time)))
}

// Die ends the keeper's output.
func (k *Keeper) Die() { _ = k.hangUp.Close() }

// Wait implements client.Conn.
func (k *Keeper) Wait() error { return nil }
