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

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
)

// Main serves the shell on standard input and output, and returns an exit status.
func Main(version string) int {
	// A dead shell must not kill us before we have cleaned up after it, and
	// neither must the terminal's signals, which are the shell's to act on.
	signal.Ignore(unix.SIGPIPE, unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGTTOU)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM, unix.SIGHUP)

	k := newKeeper(os.Stdout)
	err := k.serve(os.Stdin, greeting(version), stop)
	if isHangUp(err) && k.session != nil {
		k.session.drainer.stopLaunched()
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
	out     *outlet
	tracefs lazyTracefs
	session *session
}

func newKeeper(out io.Writer) *keeper { return &keeper{out: newOutlet(out)} }

var errFarewell = errors.New("the shell has said farewell")

// maxQueued is more requests than a shell ever sends without waiting.
const maxQueued = 256

// serve greets the shell, and then answers requests until there are no more.
func (k *keeper) serve(in io.Reader, hello wire.Greeting, stop <-chan os.Signal) error {
	defer k.out.stopData()
	if err := k.out.sendJSON(wire.KindGreeting, hello); err != nil {
		return err
	}
	inOrder, ended := make(chan *wire.Request, maxQueued), make(chan error, 1)
	go func() {
		ended <- k.read(in, inOrder)
		k.out.stopData()
	}()
	for {
		select {
		case request := <-inOrder:
			if err := k.out.sendJSON(wire.KindReply, k.answer(request)); err != nil {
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
func (k *keeper) read(in io.Reader, inOrder chan<- *wire.Request) error {
	for {
		kind, body, err := wire.Read(in, func(_ wire.Kind, size int) []byte { return make([]byte, size) })
		if err != nil {
			return err
		}
		switch kind {
		case wire.KindCredit:
			k.out.addCredit()
			continue
		case wire.KindFarewell:
			return errFarewell
		}
		request := &wire.Request{}
		if kind != wire.KindRequest || json.Unmarshal(body, request) != nil {
			return fmt.Errorf("a frame of kind %d is not a request", kind)
		}
		if request.NeedsNoSession() {
			go func() { _ = k.out.sendJSON(wire.KindReply, k.answer(request)) }() // serve sees a failure too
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
	if k.session != nil && !k.session.ftrace.kept {
		_ = k.session.drainer.flush()
	}
}

func (k *keeper) answer(request *wire.Request) wire.Reply {
	reply := wire.Reply{ID: request.ID, Began: clock.Now()}
	err := k.dispatch(request, &reply)
	if err != nil && !errors.As(err, &reply.Error) {
		reply.Error = &wire.Error{Message: err.Error()}
	}
	reply.Time = clock.Now()
	return reply
}

// dispatch serves the requests that need no session, and passes on the others.
func (k *keeper) dispatch(request *wire.Request, reply *wire.Reply) (err error) {
	switch {
	case request.Tracepoints != nil:
		reply.Tracepoints, err = k.tracepoints()
	case request.Sessions != nil:
		reply.Sessions, err = k.sessions()
	case request.Survey != nil:
		reply.Processes, reply.Names = survey(request.Survey.PID), k.tracefs.savedNames()
	case request.LookUp != nil:
		reply.Found, err = lookUp(*request.LookUp)
	case request.ReadCode != nil:
		reply.Code, err = readCode(*request.ReadCode)
	case request.Discard != "":
		err = k.discard(sessionID(request.Discard))
	case request.Begin != nil || request.Adopt != nil:
		reply.Session, err = k.begin(request.Adopt)
	case k.session == nil:
		err = errors.New("the keeper has no session yet")
	default:
		err = k.session.dispatch(request, reply)
	}
	return err
}

func (k *keeper) begin(adopt *wire.Adopt) (*wire.Session, error) {
	if k.session != nil {
		return nil, errors.New("the keeper already has a session")
	}
	s, err := openSession(&k.tracefs, k.out, adopt)
	if err != nil {
		return nil, err
	}
	k.session = s
	return &s.description, nil
}
