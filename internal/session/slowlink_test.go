package session_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/engine/router"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe/plan"
	"probesh/internal/session"
	"probesh/internal/target/launch"
	"probesh/internal/target/local"
	"probesh/internal/testrig"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// These name the built binary and the engine to a test that runs again with another clock.
const farProbesh, farEngine = "PROBESH_TEST_KEEPER", "PROBESH_TEST_ENGINE"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == launch.GateArg {
		launch.GateMain()
	}
	testrig.Main(m)
}

// farMachine is this machine as it would be at the end of a slow link. The keeper has
// the kernel's own clock, as the parent process has.
type farMachine struct {
	local.Machine
	link *slowLink
}

func (m *farMachine) StartKeeper(context.Context) (client.Conn, error) {
	realTime := fmt.Sprintf("--time=/proc/%d/ns/time", os.Getppid())
	conn, err := local.Spawn(exec.Command("nsenter", realTime, os.Getenv(farProbesh), wire.KeeperArg))
	if err != nil {
		return nil, err
	}
	m.link = newSlowLink(conn)
	return m.link, nil
}

// slowLink delays each direction by half of a round trip of 50 ms.
type slowLink struct {
	client.Conn
	in  io.Reader
	out io.WriteCloser
	// trips counts the times that the shell spoke after it had listened.
	trips     atomic.Int32
	listening atomic.Bool
}

func newSlowLink(conn client.Conn) *slowLink {
	in, toShell := io.Pipe()
	fromShell, out := io.Pipe()
	go delay(toShell, conn)
	go delay(conn, fromShell)
	return &slowLink{Conn: conn, in: in, out: out}
}

func delay(to io.WriteCloser, from io.Reader) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		for p := range inFlight {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data)
		}
		_ = to.Close()
	}()
	defer close(inFlight)
	for {
		data := make([]byte, 16<<10)
		n, err := from.Read(data)
		if err != nil {
			return
		}
		inFlight <- packet{data[:n], time.Now().Add(25 * time.Millisecond)}
	}
}

func (l *slowLink) Read(data []byte) (int, error) {
	defer l.listening.Store(true)
	return l.in.Read(data)
}

func (l *slowLink) Write(data []byte) (int, error) {
	if l.listening.Swap(false) {
		l.trips.Add(1)
	}
	return l.out.Write(data)
}

func (l *slowLink) Close() error { return l.out.Close() }

const worker = `
#include <stdlib.h>
__attribute__((noipa)) int work(int n) { return n + 1; }
__attribute__((noipa)) int idle(int n) { return n + 2; }
__attribute__((noipa)) int rare(int n) { return n + 3; }
int main(int argc, char **argv) {
    for (int n = atoi(argv[1]); n > 0; n--) work(n);
    return rare(0) != 3;
}`

func TestASlowLinkAndASkewedClockChangeNoAnswer(t *testing.T) {
	if os.Getenv(farProbesh) == "" {
		for name, seconds := range map[string]string{"bpf": "86400", "ftrace": "-5"} {
			cmd := exec.Command("unshare", "--time", "--monotonic", seconds, os.Args[0], "-test.run", t.Name())
			cmd.Env = append(os.Environ(), farProbesh+"="+testrig.Probesh(t), farEngine+"="+name)
			if got := testrig.Finish(t, cmd); got.Status != 0 {
				t.Errorf("%s, with the clock off by %s s:\n%s%s", name, seconds, got.Stdout, got.Stderr)
			}
		}
		return
	}
	program := testrig.C(t, worker, "-O1", "-g")
	machine, out := &farMachine{}, console.New(os.Stdout, os.Stderr)
	library := symbols.NewLibrary(symbols.Options{})
	s := session.New(router.New(machine, library, out), session.Options{Console: out, Target: machine, Library: library})
	defer func() { testrig.Must(t, s.Close()) }()
	_, err := s.Configure(func(limits *session.Limits) { limits.Engine = engine.Name(os.Getenv(farEngine)) })
	testrig.Must(t, err)
	arm := func(options plan.Options, names ...string) {
		var subjects []session.Subject
		for _, name := range names {
			symbol, err := s.Library.Resolve(program, name, symbols.ResolveOptions{})
			testrig.Must(t, err)
			subjects = append(subjects, session.Subject{Symbol: symbol})
		}
		_, err := s.Arm(t.Context(), subjects, session.ArmOptions{Options: options})
		testrig.Must(t, err)
	}

	arm(plan.Options{Return: true}, "work", "idle")
	if trips := machine.link.trips.Load(); trips > 4 {
		t.Errorf("arming took %d round trips", trips)
	}
	arm(plan.Options{Stack: true}, "rare")
	p, err := s.Launch(t.Context(), launch.Spec{Argv: []string{program, "20000"}}, "")
	testrig.Must(t, err)
	got, err := s.Read(t.Context(), session.ReadOptions{Until: p})
	testrig.Must(t, err)

	events, window := got.Events(trace.All()), got.Window()
	if spans := got.Spans(trace.Named("work")).Len(); spans != 20000 {
		t.Fatalf("%d spans: %+v", spans, got.Verdict("work"))
	}
	first, last := events.At(0), events.At(events.Len()-1)
	if first.Time < window.Start || last.Time > window.End || got.Duration() > int64(testrig.Lifetime) {
		t.Errorf("events from %d to %d, in the window %+v", first.Time, last.Time, window)
	}
	if last.Stack == nil || len(last.Stack.Frames) < 2 || last.Stack.Frames[1].Function != "main" {
		t.Errorf("the last event is %+v", last)
	}
	if v := got.Verdict("idle"); v.Code != trace.NeverCalled {
		t.Errorf("the verdict on idle is %+v", v)
	}
}
