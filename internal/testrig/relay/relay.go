// Package relay copies bytes as a poor network would: late, slowly, or not at all.
package relay

import (
	"io"
	"sync/atomic"
	"time"
)

// Wire is one network's properties, and its traffic. It is safe for concurrent use.
type Wire struct {
	RoundTrip time.Duration
	// BitsPerSecond is the rate in each direction, or 0 for no limit.
	BitsPerSecond int64
	// Silent makes all bytes vanish, and the end of a stream too.
	Silent atomic.Bool
}

type packet struct {
	data    []byte
	arrival time.Time
}

// Carry copies one direction until from ends, and then closes to. It adds what it
// has carried to count.
func (w *Wire) Carry(to io.WriteCloser, from io.Reader, count *atomic.Int64) {
	const mostInFlight = 1024
	flying := make(chan packet, mostInFlight)
	go w.send(flying, from)
	for p := range flying {
		time.Sleep(time.Until(p.arrival))
		if !w.Silent.Load() {
			count.Add(int64(len(p.data)))
			_, _ = to.Write(p.data) // as on a network, the sender does not hear of a failure
		}
	}
	if !w.Silent.Load() {
		_ = to.Close()
	}
}

func (w *Wire) send(flying chan<- packet, from io.Reader) {
	defer close(flying)
	// queueing is how far ahead of the wire a sender may get.
	const queueing = 20 * time.Millisecond
	var free time.Time // when the wire will have taken all that was sent so far
	for {
		data := make([]byte, 16<<10)
		n, err := from.Read(data)
		if now := time.Now(); now.After(free) {
			free = now
		}
		if w.BitsPerSecond > 0 {
			free = free.Add(time.Duration(int64(n) * 8 * int64(time.Second) / w.BitsPerSecond))
		}
		flying <- packet{data[:n], free.Add(w.RoundTrip / 2)}
		if err != nil {
			return
		}
		time.Sleep(time.Until(free) - queueing)
	}
}
