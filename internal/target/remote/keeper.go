package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"probesh/internal/keeper/client"
	"probesh/internal/target/link"
)

// maxPrompts is more than sudo or doas would make.
const maxPrompts = 10

// IsRemote implements target.Target.
func (*Device) IsRemote() bool { return true }

// StartKeeper implements target.Target. Only the wait for a password heeds ctx.
func (d *Device) StartKeeper(ctx context.Context) (client.Conn, error) {
	c, err := d.connect()
	if err != nil {
		return nil, err
	}
	conversation, err := link.Keeper.Begin(c.link, link.KeeperInput{})
	if err != nil {
		return nil, d.explain(err)
	}
	k := &keeper{device: d, conversation: conversation}
	if err := k.awaitStart(ctx); err != nil {
		conversation.Close()
		return nil, err
	}
	return k, nil
}

// keeper is the keeper on the device, as a client.Conn.
type keeper struct {
	device       *Device
	conversation link.Conversation[link.KeeperInput, link.KeeperOutput]
	closing      sync.Once

	unread []byte
	// end is why there is no more to read: io.EOF if the keeper exited in good order.
	end error
}

func (k *keeper) awaitStart(ctx context.Context) error {
	host := k.device.Host
	for attempt := range maxPrompts {
		output, err := k.conversation.Receive()
		switch {
		case errors.As(err, new(link.LostError)):
			return k.device.explain(err)
		case err != nil:
			return fmt.Errorf("on %s, %w", host, err)
		case output.Started:
			return nil
		case attempt > 0:
			k.device.Console.Notef("Sorry, try again.")
		}
		k.device.Console.Flush()
		password, err := askPassword(ctx, host, output.Prompt)
		if err != nil {
			return err
		}
		err = k.conversation.Send(link.KeeperInput{Data: password})
		clear(password)
		if err != nil {
			return k.device.explain(err)
		}
	}
	return fmt.Errorf("probes need root, and %s has asked for a password %d times; log in as root", host, maxPrompts)
}

func (k *keeper) Read(p []byte) (int, error) {
	for len(k.unread) == 0 {
		if k.end != nil {
			return 0, io.EOF
		}
		output, err := k.conversation.Receive()
		k.unread, k.end = output.Data, err
	}
	n := copy(p, k.unread)
	k.unread = k.unread[n:]
	return n, nil
}

func (k *keeper) Write(p []byte) (int, error) {
	for done := 0; done < len(p); done += link.Chunk {
		chunk := p[done:min(done+link.Chunk, len(p))]
		if err := k.conversation.Send(link.KeeperInput{Data: chunk}); err != nil {
			return done, err
		}
	}
	return len(p), nil
}

func (k *keeper) Close() error {
	k.closing.Do(func() { k.conversation.Finish(nil) })
	return nil
}

// Wait is called by the reader, when it has read all that it is going to.
func (k *keeper) Wait() error {
	k.conversation.Close()
	if errors.Is(k.end, io.EOF) {
		return nil
	}
	return k.device.explain(k.end)
}
