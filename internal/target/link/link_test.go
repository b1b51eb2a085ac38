package link

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"testing"

	"probesh/internal/binary/machine"
)

// connect returns the workstation's end of a link to a device with these handlers.
func connect(t *testing.T, h Handlers) (l *Link, device net.Conn) {
	t.Helper()
	workstation, device := net.Pipe()
	go Serve(device, h)
	l = ToDevice(workstation)
	t.Cleanup(l.Close)
	return l, device
}

func TestAnswersAndErrorsCross(t *testing.T) {
	h := Handlers{}
	Find.Answer(h, func(_ context.Context, name string) (machine.Match, error) {
		if name == "" {
			return machine.Match{}, errors.New("no name")
		}
		return machine.Match{FoundAt: name}, nil
	})
	l, _ := connect(t, h)
	const notUTF8 = "caf\xe9"
	if got, err := Find.Call(t.Context(), l, notUTF8); err != nil || got.FoundAt != notUTF8 {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Find.Call(t.Context(), l, ""); err == nil || err.Error() != "no name" {
		t.Errorf("got %v", err)
	}
	if _, err := Find.Call(t.Context(), l, string(make([]byte, maxMessage))); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a huge question gave %v", err)
	}
}

func TestAnUnreadFloodHoldsUpNoQuestionAndEndsWithItsContext(t *testing.T) {
	h := Handlers{}
	flooded := make(chan error)
	Fetch.Stream(h, func(_ context.Context, _ string, send func([]byte) error) (err error) {
		for err == nil {
			err = send([]byte("more"))
		}
		flooded <- err
		return err
	})
	Scopes.Answer(h, func(context.Context, None) ([]string, error) { return []string{"a"}, nil })
	l, _ := connect(t, h)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := Fetch.Ask(ctx, l, "", func([]byte) error {
		if scopes, err := Scopes.Call(t.Context(), l, true); err != nil || len(scopes) != 1 {
			t.Errorf("got %v, %v", scopes, err)
		}
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || <-flooded == nil {
		t.Errorf("got %v", err)
	}
}

func TestWhatADeviceSendsIsBounded(t *testing.T) {
	framed := func(body []byte) []byte {
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
	}
	for name, sent := range map[string][]byte{
		"a huge length":   {0xff, 0xff, 0xff, 0xff},
		"a huge inflated": framed(deflater().EncodeAll(make([]byte, 4*maxMessage), nil)),
		"no message":      framed([]byte("hello")),
	} {
		l, _ := connect(t, Handlers{string(Self): func(s *stream) {
			_, _ = s.raw.Write(sent)
			_, _ = io.Copy(io.Discard, s.raw)
		}})
		if _, err := Self.Call(t.Context(), l, true); !errors.Is(err, ErrGarbled) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAClosedLinkEndsWhatWaits(t *testing.T) {
	h := Handlers{}
	asked, abandoned := make(chan struct{}), make(chan struct{})
	Scopes.Answer(h, func(ctx context.Context, _ None) ([]string, error) {
		close(asked)
		<-ctx.Done()
		close(abandoned)
		return nil, nil
	})
	l, device := connect(t, h)
	go func() {
		<-asked
		_ = device.Close()
	}()
	if _, err := Scopes.Call(t.Context(), l, true); !errors.As(err, new(LostError)) || !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
	<-abandoned
}

func FuzzDecode(f *testing.F) {
	seed, err := encode(envelope[Notice]{Value: Notice{Output: Output{Stdout: []byte("hello")}, Ended: 1}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var got envelope[Notice]
		if decode(bytes.NewReader(data), &got) == nil && len(got.Value.Stdout) > maxMessage {
			t.Errorf("%d bytes became %d", len(data), len(got.Value.Stdout))
		}
	})
}

func TestAFloodThatIsKeptEndsTheLink(t *testing.T) {
	const limit, most = 64 << 20, 2 << 30
	h := Handlers{}
	Fetch.Stream(h, func(_ context.Context, _ string, send func([]byte) error) (err error) {
		for sent := 0; err == nil && sent < most; sent += Chunk {
			err = send(make([]byte, Chunk))
		}
		return err
	})
	l, _ := connect(t, h)
	l.EndAbove(limit)
	var kept [][]byte
	err := Fetch.Ask(t.Context(), l, "", func(data []byte) error {
		kept = append(kept, data)
		return nil
	})
	if !errors.Is(err, ErrFlood) {
		t.Errorf("got %v after %d chunks", err, len(kept))
	}
}
