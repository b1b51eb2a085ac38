// Package agent is probesh on a device that is traced from a workstation. It runs
// as the user who logged in, and serves the local target over its standard input
// and output. Only the keeper that it starts is root.
package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"probesh/internal/target"
	"probesh/internal/target/launch"
	"probesh/internal/target/link"
	"probesh/internal/target/local"
	"probesh/internal/target/ssh"
)

// Main serves the workstation, and returns an exit status.
func Main(version string) int {
	if len(os.Args) != 3 {
		fmt.Fprintf(os.Stderr, "probesh: %s is for probesh's own use; see probesh --help\n", link.AgentArg)
		return 64
	}
	conn, streams, err := takeStreams()
	if err == nil {
		err = serve(conn, streams, version)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "probesh:", err)
		return 1
	}
	return 0
}

type agent struct {
	machine  local.Machine
	streams  *streams
	programs programs
	// dismissed says that the workstation has said goodbye.
	dismissed atomic.Bool
}

func serve(conn *sshStreams, streams *streams, version string) error {
	_ = debug.SetCrashOutput(conn.stderr, debug.CrashOptions{})
	// The agent's process group stands for a terminal's foreground. Under an ssh
	// server, it leads a session already.
	_, _ = unix.Setsid()
	launch.ForgetIgnoredSignals() // they are the transport's doing, not the user's
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGPIPE)
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, unix.SIGHUP, unix.SIGTERM)
	go func() {
		<-hangUp
		_ = conn.Close()
	}()
	if err := ssh.Greet(conn, os.Args[2], version); err != nil {
		return err
	}
	adoptDesktop()

	a := &agent{streams: streams}
	waitForHandlers := link.Serve(conn, a.handlers())
	streams.discardFromNowOn()
	if !a.dismissed.Load() {
		a.stopAll()
	}
	waitForHandlers()
	streams.leaveToSurvivors()
	if !a.dismissed.Load() {
		// This ends the orphans of programs in the foreground, and the agent with them.
		_ = unix.Kill(0, unix.SIGKILL)
	}
	return nil
}

func (a *agent) handlers() link.Handlers {
	h := link.Handlers{}
	a.serveFiles(h)
	a.servePrograms(h)
	a.serveMachine(h)
	link.Keeper.Converse(h, a.keeper)
	link.Notices.Stream(h, a.streams.notices)
	link.Input.Converse(h, a.streams.input)
	link.Interrupt.Answer(h, func(context.Context, link.None) (link.None, error) {
		return true, unix.Kill(0, unix.SIGINT)
	})
	link.Goodbye.Answer(h, func(context.Context, link.None) (link.None, error) {
		a.dismissed.Store(true)
		return true, nil
	})
	return h
}

func (a *agent) serveMachine(h link.Handlers) {
	link.Self.Answer(h, func(ctx context.Context, _ link.None) (target.Self, error) { return a.machine.Self(ctx) })
	link.Named.Answer(h, a.machine.Named)
	link.Scopes.Answer(h, func(ctx context.Context, _ link.None) ([]string, error) { return a.machine.Scopes(ctx) })
	link.RemoveNameFiles.Answer(h, func(ctx context.Context, files launch.NameFiles) (link.None, error) {
		return false, a.machine.RemoveNameFiles(ctx, files)
	})
	link.StopScopes.Answer(h, func(ctx context.Context, r link.StopScopesRequest) ([]string, error) {
		return a.machine.StopScopes(ctx, r.Glob, r.Timeout)
	})
	link.LoadNotes.Answer(h, a.machine.LoadNotes)
	link.SaveNotes.Answer(h, func(ctx context.Context, notes link.Notes) (link.None, error) {
		return true, a.machine.SaveNotes(ctx, notes.ID, notes.Text)
	})
	link.RemoveNotes.Answer(h, func(ctx context.Context, id string) (link.None, error) {
		return true, a.machine.RemoveNotes(ctx, id)
	})
}

// sendChunks sends all that a reader has, as it comes.
func sendChunks(from io.Reader, send func([]byte) error) error {
	buffer := make([]byte, link.Chunk)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			if err := send(buffer[:n]); err != nil {
				return err
			}
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
