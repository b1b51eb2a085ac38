// Package keeper is the privileged half of probesh: a child process that owns
// what one session has in the kernel, streams its buffers to the shell, and
// removes it all when its standard input closes. It runs no script and no command,
// and takes no tracefs name or text from the shell.
package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/drain"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
)

// Main serves the shell on standard input and output, and returns an exit status.
func Main(version string) int {
	// A dead shell must not kill us before we have cleaned up after it, and
	// neither must the terminal's signals, which are the shell's to act on.
	signal.Ignore(unix.SIGPIPE, unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGTTOU)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM, unix.SIGHUP)

	// Started by way of /proc/self/exe, it would be "exe", like many a program that is traced. Its
	// name lacks "probesh", so that it is left to clean up after those who kill by that name.
	procfs.RenameThreads("probe-keeper")

	k := newKeeper(os.Stdout)
	err := k.serve(os.Stdin, greeting(version), stop)
	if isHangUp(err) && k.session != nil {
		k.session.Drainer.StopLaunched()
	}
	if isHangUp(err) || errors.Is(err, errFarewell) {
		err = nil
	}
	if k.session != nil {
		err = errors.Join(err, k.session.close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

type keeper struct {
	out *drain.Outlet
	// handlers has the requests that need no session.
	handlers wire.Handlers
	session  *session
}

func newKeeper(out io.Writer) *keeper {
	k := &keeper{out: drain.NewOutlet(out), handlers: machineHandlers()}
	wire.Begin.Answer(k.handlers, k.begin)
	return k
}

var errFarewell = errors.New("the shell has said farewell")

// maxQueued is more requests than a shell ever sends without waiting.
const maxQueued = 256

// serve greets the shell, and then answers requests until there are no more.
func (k *keeper) serve(in io.Reader, hello wire.Greeting, stop <-chan os.Signal) error {
	defer k.out.StopData()
	text, _ := json.Marshal(hello) // it is plain data
	if err := k.out.Write(wire.KindGreeting, text); err != nil {
		return err
	}
	inOrder, ended := make(chan wire.Request, maxQueued), make(chan error, 1)
	go func() {
		ended <- k.read(in, inOrder)
		k.out.StopData()
	}()
	for {
		select {
		case request := <-inOrder:
			if err := k.out.WriteReply(k.answer(request)); err != nil {
				return err
			}
		case err := <-ended:
			return err
		case sig := <-stop:
			k.lastFlush()
			return fmt.Errorf("it was told to stop (%v)", sig)
		}
	}
}

// read takes the shell's frames, and queues the requests that must wait their turn.
func (k *keeper) read(in io.Reader, inOrder chan<- wire.Request) error {
	for {
		kind, body, err := wire.Read(in, func(_ wire.Kind, size int) []byte { return make([]byte, size) })
		if err != nil {
			return err
		}
		switch kind {
		case wire.KindCredit:
			k.out.AddCredit()
			continue
		case wire.KindFarewell:
			return errFarewell
		}
		request, err := wire.ParseRequest(body)
		if kind != wire.KindRequest || err != nil {
			return fmt.Errorf("a frame of kind %d is not a request", kind)
		}
		if request.Scope() == wire.MachineScope {
			go func() { _ = k.out.WriteReply(k.answer(request)) }() // serve sees a failure too
		} else {
			inOrder <- request
		}
	}
}

// isHangUp says whether an error shows that the shell has gone.
func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.EPIPE)
}

// lastFlush hands over the events that the end of the session would destroy.
func (k *keeper) lastFlush() {
	if k.session != nil && !k.session.Kept {
		_ = k.session.Drainer.Flush()
	}
}

func (k *keeper) answer(request wire.Request) wire.Reply {
	answer, err := k.handle(request)
	reply := wire.Reply{ID: request.ID, Time: clock.Now(), Answer: answer}
	if err != nil && !errors.As(err, &reply.Error) {
		reply.Error = &wire.Error{Message: err.Error()}
	}
	return reply
}

func (k *keeper) handle(request wire.Request) (answer []byte, err error) {
	switch {
	case request.Scope() == wire.MachineScope, request.Method == string(wire.Begin):
		return k.handlers.Handle(request)
	case k.session == nil:
		return nil, errors.New("the keeper has no session yet")
	}
	return k.session.handle(request)
}

func (k *keeper) begin(adoption *wire.Adoption) (description wire.Session, err error) {
	if k.session != nil {
		return description, errors.New("the keeper already has a session")
	}
	k.session, description, err = openSession(k.out, adoption)
	return description, err
}
