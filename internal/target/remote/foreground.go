package remote

import (
	"context"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"

	"probesh/internal/target/link"
)

// foreground gives the device's programs what they would share with probesh on
// one machine: its standard input, and its terminal's Ctrl-C. It does so only
// while such a program runs, so that nothing is taken from another reader.
type foreground struct {
	link *link.Link

	mu      sync.Mutex
	running int
	stop    context.CancelFunc

	// reading is held by the one goroutine that may use the fields below it.
	reading    sync.Mutex
	input      *link.Conversation[[]byte, link.None]
	inputEnded bool
}

// share counts a program as running in the foreground, until done is closed.
func (f *foreground) share(done <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running++
	if f.running == 1 {
		ctx, stop := context.WithCancel(context.Background())
		f.stop = stop
		go f.forwardInput(ctx)
		go f.forwardInterrupts(ctx)
	}
	go func() {
		<-done
		f.mu.Lock()
		defer f.mu.Unlock()
		f.running--
		if f.running == 0 {
			f.stop()
		}
	}()
}

func (f *foreground) forwardInterrupts(ctx context.Context) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, unix.SIGINT)
	defer signal.Stop(interrupts)
	for {
		select {
		case <-ctx.Done():
			return
		case <-interrupts:
		}
		// Otherwise it came from kill, and was meant for probesh alone.
		if hasKeyboard() {
			_, _ = link.Interrupt.Call(ctx, f.link, true)
		}
	}
}

// hasKeyboard reports whether probesh is in the foreground of a terminal.
func hasKeyboard() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

func (f *foreground) forwardInput(ctx context.Context) {
	f.reading.Lock()
	defer f.reading.Unlock()
	buffer := make([]byte, 32<<10)
	for !f.inputEnded && awaitInput(ctx) {
		n, err := os.Stdin.Read(buffer)
		f.inputEnded = f.send(buffer[:n]) != nil || err != nil
		if f.inputEnded && f.input != nil {
			f.input.Finish(nil)
		}
	}
}

func (f *foreground) send(data []byte) error {
	if f.input != nil {
		return f.input.Send(data)
	}
	input, err := link.Input.Begin(f.link, data)
	if err == nil {
		f.input = &input
	}
	return err
}

// awaitInput waits until standard input can be read, and is false if ctx ends first.
func awaitInput(ctx context.Context) bool {
	const pauseMilliseconds = 50
	for ctx.Err() == nil {
		watched := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
		// To read its terminal from the background would stop probesh.
		if group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
			watched = nil
		}
		if ready, _ := unix.Poll(watched, pauseMilliseconds); ready > 0 {
			return ctx.Err() == nil
		}
	}
	return false
}
