// Command probesh is a scriptable shell for tracing programs with uprobes.
package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"probesh/builtins"
	"probesh/internal/engine/router"
	"probesh/internal/keeper"
	"probesh/internal/keeper/wire"
	"probesh/internal/session"
	"probesh/internal/session/doctor"
	"probesh/internal/session/overhead"
	"probesh/internal/target"
	"probesh/internal/target/agent"
	"probesh/internal/target/guarded"
	"probesh/internal/target/invoker"
	"probesh/internal/target/launch"
	"probesh/internal/target/link"
	"probesh/internal/target/local"
	"probesh/internal/target/remote"
	"probesh/internal/ui/console"
	"probesh/internal/ui/flags"
	"probesh/internal/ui/interrupt"
	"probesh/interp"
	"probesh/interp/repl"
)

const (
	statusFailure = 1
	statusUsage   = 64
	// statusSignal plus a signal's number is what shells report for it.
	statusSignal = 128
)

// patience is how long a script that was told to stop may take over it. One
// that is deep in a builtin, or blocked on its output, is then left behind.
const patience = 500 * time.Millisecond

var errOutput = errors.New("cannot write the results")

func main() {
	// The keeper, the agent, the launch gate and the doctor's subject are this same binary.
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case wire.KeeperArg:
			os.Exit(keeper.Main(versionName()))
		case link.AgentArg:
			os.Exit(agent.Main(versionName()))
		case launch.GateArg:
			launch.GateMain()
		case overhead.SubjectArg:
			os.Exit(overhead.SubjectMain())
		case doctor.SubjectArg:
			os.Exit(doctor.SubjectMain())
		}
	}
	os.Exit(run(os.Args[1:]))
}

// run is the one way in and out: however the work ends, the same teardown follows.
func run(args []string) int {
	host := &builtins.Host{Console: console.New(os.Stdout, os.Stderr), Interrupts: interrupt.Listen()}
	var machine target.Target = local.Machine{}
	device := chooseDevice(host, args)
	if device != nil {
		defer device.Close()
		machine, host.Device = device, device.Host
	}
	files := &guarded.Files{Files: machine.Files(), Context: host.Interrupts.Context()}
	host.Library = builtins.NewLibrary(files, host.Console, host.Interrupts)
	host.Console.OnOutputFailure(func(err error) {
		host.Interrupts.End(fmt.Errorf("%w: %w", errOutput, err))
	})
	host.Console.HurryAfter(host.Interrupts.Ending())
	engine := router.New(machine, host.Library, host.Console)
	files.Keeper = engine
	host.Session = session.New(engine, session.Options{Console: host.Console, Target: machine, Library: host.Library})
	err := work(host, device, args)
	closeErr := host.Session.Close()
	status := conclude(host.Console, err)
	if closeErr != nil {
		interp.Report(host.Console, closeErr)
		return max(status, statusFailure)
	}
	return status
}

// work runs what the command line asks for. device is nil if this machine is traced.
func work(host *builtins.Host, device *remote.Device, args []string) error {
	// Under sudo, only the keeper stays root.
	if user, ok := invoker.Sudoed(); ok {
		var keeperErr error
		if device == nil {
			keeperErr = host.Session.StartKeeper(host.Interrupts.Context())
		}
		if err := errors.Join(keeperErr, user.Become()); err != nil {
			return err
		}
	}
	// Reading the script can block too, on a pipe.
	var request request
	err := host.Interrupts.Supervise(0, func() (err error) {
		defer host.Console.Flush()
		request, err = parseCommandLine(args, host.Console)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := host.Session.Configure(request.configure); err != nil {
		return err
	}
	host.Script, host.Session.Interactive = request.script, request.prompt

	return host.Interrupts.Supervise(patience, func() error {
		defer host.Console.Flush()
		ctx := host.Interrupts.Context()
		// Otherwise the login waits until the script needs the device, which it may never do.
		if device != nil && (request.hasHostFlag || request.prompt) {
			device.Interactive = request.prompt
			if err := device.Connect(); err != nil {
				return err
			}
		}
		if request.prompt {
			return repl.Run(ctx, host, repl.Options{Version: versionName(), Script: request.source})
		}
		return interp.New(host).Run(ctx, *request.source)
	})
}

// conclude reports how the work ended, if that needs saying, and returns the exit status.
func conclude(c *console.Console, err error) int {
	c.EndProgress()
	if exit, ok := errors.AsType[builtins.ExitError](err); ok || err == nil {
		return exit.Status
	}
	if fatal, ok := errors.AsType[interrupt.SignalError](err); ok {
		return statusSignal + int(fatal.Signal)
	}
	if errors.Is(err, interrupt.ErrInterrupted) {
		return statusSignal + int(syscall.SIGINT)
	}
	if errors.Is(err, errOutput) && errors.Is(err, syscall.EPIPE) {
		return statusSignal + int(syscall.SIGPIPE)
	}
	interp.Report(c, err)
	if errors.As(err, new(*flags.UsageError)) {
		return statusUsage
	}
	return statusFailure
}
