// Package keeper is the privileged half of probesh: a child process that owns
// one session's tracefs instances and event group, streams their buffers to the
// shell, and removes them when its standard input closes. It runs no script and
// no command, and takes no tracefs name or path from the shell.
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
	"probesh/internal/kernel/tracefs"
)

// Main serves the shell on standard input and output, and returns an exit status.
func Main() int {
	// A dead shell must not kill us before we have cleaned up after it, and
	// neither must the terminal's signals, which are the shell's to act on.
	signal.Ignore(unix.SIGPIPE, unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGTTOU)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM, unix.SIGHUP)

	k := &keeper{out: wire.NewWriter(os.Stdout)}
	err := k.serve(os.Stdin, stop)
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
	out     *wire.Writer
	fs      *tracefs.FS
	session *session
}

// serve greets the shell with an empty reply, which tells it that sudo let us
// start, and then answers requests until there are no more.
func (k *keeper) serve(in io.Reader, stop <-chan os.Signal) error {
	requests, ended := make(chan []byte), make(chan error, 1)
	go func() { ended <- readRequests(in, requests) }()
	for reply := (wire.Reply{}); ; {
		body, err := json.Marshal(reply)
		if err != nil {
			return err
		}
		if err := k.out.Write(wire.KindReply, body); err != nil {
			return unlessHungUp(err)
		}
		select {
		case request := <-requests:
			reply = k.answer(request)
		case err := <-ended:
			return unlessHungUp(err)
		case sig := <-stop:
			k.lastFlush()
			return fmt.Errorf("it was told to stop (%v)", sig)
		}
	}
}

func readRequests(in io.Reader, requests chan<- []byte) error {
	for {
		kind, body, err := wire.Read(in, func(_ wire.Kind, size int) []byte { return make([]byte, size) })
		if err != nil {
			return err
		}
		if kind != wire.KindRequest {
			return fmt.Errorf("a frame of kind %d is not a request", kind)
		}
		requests <- body
	}
}

func unlessHungUp(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.EPIPE) {
		return nil
	}
	return err
}

// lastFlush hands over the events that the end of the session would destroy.
func (k *keeper) lastFlush() {
	if k.session != nil {
		_, _ = k.session.drainer.flush()
	}
}

func (k *keeper) answer(body []byte) (reply wire.Reply) {
	var request wire.Request
	err := json.Unmarshal(body, &request)
	if err == nil {
		err = k.mount()
	}
	if err == nil {
		err = k.dispatch(&request, &reply)
	}
	if err != nil && !errors.As(err, &reply.Error) {
		reply.Error = &wire.Error{Message: err.Error()}
	}
	return reply
}

func (k *keeper) mount() (err error) {
	if k.fs == nil {
		k.fs, err = tracefs.Mount()
	}
	return err
}

// dispatch serves the requests that need no session, and passes on the others.
func (k *keeper) dispatch(request *wire.Request, reply *wire.Reply) (err error) {
	switch {
	case request.Tracepoints != nil:
		reply.Tracepoints, err = k.tracepoints()
	case request.Sessions != nil:
		reply.Sessions, err = listSessions(k.fs)
	case request.Discard != "":
		err = discard(k.fs, sessionID(request.Discard))
	case request.Begin != nil || request.Adopt != nil:
		reply.Session, err = k.begin(request)
	case k.session == nil:
		err = errors.New("the keeper has no session yet")
	default:
		err = k.session.dispatch(request, reply)
	}
	return err
}

func (k *keeper) begin(request *wire.Request) (*wire.Session, error) {
	if k.session != nil {
		return nil, errors.New("the keeper already has a session")
	}
	s, err := openSession(k.fs, k.out, request)
	if err != nil {
		return nil, err
	}
	k.session = s
	return &s.description, nil
}

func (k *keeper) tracepoints() ([]string, error) {
	all, err := k.fs.Tracepoints()
	var others []string
	for _, name := range all {
		if !isOurs(name) {
			others = append(others, name)
		}
	}
	return others, err
}
