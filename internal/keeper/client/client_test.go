package client

import (
	"context"
	"errors"
	"strings"
	"testing"

	"probesh/internal/keeper/wire"
	"probesh/internal/testrig"
	"probesh/internal/testrig/fakekeeper"
)

// watermarks is a Sink that calls a function for each watermark.
type watermarks func(time int64)

func (watermarks) Pages(_ wire.Pages, release func()) { release() }
func (watermarks) Sideband([]byte)                    {}
func (w watermarks) Watermark(time int64)             { w(time) }

func connect(t *testing.T, sink Sink, serve func(*fakekeeper.Keeper, wire.Request)) *Client {
	t.Helper()
	c, err := Connect(fakekeeper.Start(wire.Greeting{Protocol: wire.Protocol, Time: 5}, serve), sink)
	testrig.Must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

var (
	flush       = wire.Flush.Request(wire.None{})
	tracepoints = wire.Tracepoints.Request(wire.None{})
)

func TestRepliesFindTheirRequestsInAnyOrder(t *testing.T) {
	var first *wire.Request
	c := connect(t, nil, func(k *fakekeeper.Keeper, request wire.Request) {
		if first == nil {
			first = &request
			return
		}
		k.Reply(request, wire.Reply{Time: 20, Error: &wire.Error{Message: request.Method}})
		k.Reply(*first, wire.Reply{Time: 10, Answer: []byte(`["a:b"]`)})
	})
	pending := c.Send(tracepoints)
	refusal := wire.Discard.Send(t.Context(), c, "second")
	reply, gone := c.Await(t.Context(), pending)
	names, err := wire.Tracepoints.Result(reply)
	testrig.Must(t, errors.Join(gone, err))
	if refusal == nil || refusal.Error() != string(wire.Discard) || len(names) != 1 || c.Now() != 20 {
		t.Errorf("got %q and %v at time %d", names, refusal, c.Now())
	}
}

func TestTheSinkCanAskWhileAWholeWindowOfDataWaits(t *testing.T) {
	var c *Client
	var keeper *fakekeeper.Keeper
	var taken int64
	sink := watermarks(func(time int64) {
		taken = time
		if time == 1 {
			if _, err := c.Call(t.Context(), tracepoints); err != nil {
				t.Error(err)
			}
		}
	})
	c = connect(t, sink, func(k *fakekeeper.Keeper, request wire.Request) {
		if request.Method == flush.Method {
			keeper = k
			for time := range int64(wire.Window) {
				k.Watermark(time + 1)
			}
		}
		k.Reply(request, wire.Reply{})
	})
	_, err := c.Call(t.Context(), flush)
	if err != nil || taken != wire.Window {
		t.Fatalf("the flush gave %v, after %d frames", err, taken)
	}
	testrig.Await(t, "the credits", func() bool { return keeper.Credits.Load() == wire.Window/wire.CreditFrames })
}

func TestACancelledCallLeavesTheConnectionUsable(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	const echo wire.Method[string, string] = "test/echo"
	late := make(chan struct{})
	c := connect(t, nil, func(k *fakekeeper.Keeper, request wire.Request) {
		cancel()
		<-late
		k.Reply(request, wire.Reply{Answer: request.Question})
	})
	if _, err := echo.Call(ctx, c, "first"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	close(late)
	reply, err := echo.Call(t.Context(), c, "second")
	if err != nil || reply != "second" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAKeeperThatBreaksTheProtocolIsGone(t *testing.T) {
	for want, misbehave := range map[string]func(*fakekeeper.Keeper){
		"has ended":       (*fakekeeper.Keeper).Die,
		"to no request":   func(k *fakekeeper.Keeper) { k.Reply(wire.Request{ID: 99}, wire.Reply{}) },
		"cannot read its": func(k *fakekeeper.Keeper) { _ = k.Out.Write(wire.KindReply, []byte("{")) },
		"cut short":       func(k *fakekeeper.Keeper) { _ = k.Out.Write(wire.KindPages, []byte{1}) },
		"the disk is on":  func(k *fakekeeper.Keeper) { _ = k.Out.Write(wire.KindFault, []byte("the disk is on fire")) },
	} {
		c := connect(t, nil, func(k *fakekeeper.Keeper, _ wire.Request) { misbehave(k) })
		if _, err := c.Call(t.Context(), flush); !errors.Is(err, ErrGone) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAnotherProtocolIsRefusedByVersion(t *testing.T) {
	_, err := Connect(fakekeeper.Start(wire.Greeting{Protocol: wire.Protocol + 1, Version: "v9"}, nil), nil)
	if err == nil || !strings.Contains(err.Error(), "probesh v9") {
		t.Errorf("got %v", err)
	}
}
