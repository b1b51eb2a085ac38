package client

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"probesh/internal/keeper/wire"
)

// delivery is one thing for the Sink's goroutine to do, in the order of arrival.
type delivery struct {
	do     func(Sink)
	isData bool
}

// spareDeliveries is the queue's room for the replies to flushes, beside a whole
// window of data.
const spareDeliveries = 64

// receive reads frames until the keeper ends, or breaks the protocol.
func (c *Client) receive(queue chan<- delivery) {
	var err error
	for err == nil {
		err = c.receiveFrame(queue)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	c.hangUp()
	c.cause = errors.Join(err, c.conn.Wait())
	close(c.ended)
	close(queue)
}

func (c *Client) receiveFrame(queue chan<- delivery) error {
	kind, body, err := wire.Read(c.conn, c.buffer)
	switch {
	case err != nil:
		return err
	case kind == wire.KindReply:
		return c.receiveReply(body, queue)
	case kind == wire.KindFault:
		return errors.New(string(body))
	}
	do, err := c.parseData(kind, body)
	if err == nil {
		queue <- delivery{do: do, isData: true}
	}
	return err
}

func (c *Client) buffer(kind wire.Kind, size int) []byte {
	if kind != wire.KindPages {
		return make([]byte, size)
	}
	return c.buffers.Get().(*wire.PagesBody)[:size]
}

func (c *Client) receiveReply(body []byte, queue chan<- delivery) error {
	reply, err := wire.ParseReply(body)
	if err != nil {
		return fmt.Errorf("cannot read its reply: %w", err)
	}
	c.mu.Lock()
	w, expected := c.waiting[reply.ID]
	delete(c.waiting, reply.ID)
	c.now = max(c.now, reply.Time)
	c.mu.Unlock()

	switch {
	case !expected:
		return errors.New("it sent a reply to no request")
	case w.afterData:
		queue <- delivery{do: func(Sink) { w.reply <- reply }}
	default:
		w.reply <- reply
	}
	return nil
}

func (c *Client) parseData(kind wire.Kind, body []byte) (func(Sink), error) {
	switch {
	case kind == wire.KindPages:
		pages, err := wire.ParsePages(body)
		release := func() { c.buffers.Put((*wire.PagesBody)(body[:len(wire.PagesBody{})])) }
		return func(sink Sink) { sink.Pages(pages, release) }, err
	case kind == wire.KindSideband:
		return func(sink Sink) { sink.Sideband(body) }, nil
	case kind == wire.KindWatermark && len(body) == 8:
		return func(sink Sink) { sink.Watermark(int64(binary.LittleEndian.Uint64(body))) }, nil
	}
	return nil, fmt.Errorf("it sent a frame of kind %d", kind)
}

// deliver gives the Sink its data, and tells the keeper when there is room for more.
func (c *Client) deliver(queue <-chan delivery, sink Sink) {
	defer close(c.delivered)
	taken := 0
	for next := range queue {
		next.do(sink)
		if !next.isData {
			continue
		}
		taken++
		if taken%wire.CreditFrames == 0 {
			_ = c.out.Write(wire.KindCredit, nil) // a keeper that has ended needs none
		}
	}
}
