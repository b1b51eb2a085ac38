package launch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// GateArg is the hidden first argument on which main must call GateMain.
const GateArg = "--internal-gate"

// hidden goes before each of the program's variables, so that GODEBUG and its
// like do not act on the gate.
const hidden = "_"

// The kernel traces one thread id, and the parent-death signal belongs to one
// thread, so it must be the main thread that execs. Only a lock taken during
// initialisation is sure to be on that thread.
func init() { //nolint:gochecknoinits // see above
	if len(os.Args) > 1 && os.Args[1] == GateArg {
		runtime.LockOSThread()
	}
}

// gateOrders travel on the gate's command line.
type gateOrders struct {
	socket  int
	mode    Mode
	ignored signalSet
	path    string
	argv    []string
}

const ordersFormat = "%d,%d,%d"

func (o gateOrders) commandLine() []string {
	return append([]string{"probesh", GateArg, fmt.Sprintf(ordersFormat, o.socket, o.mode, o.ignored), o.path}, o.argv...)
}

func parseOrders(args []string) (o gateOrders, ok bool) {
	if len(args) < 5 {
		return o, false
	}
	o.path, o.argv = args[3], args[4:]
	_, err := fmt.Sscanf(args[2], ordersFormat, &o.socket, &o.mode, &o.ignored)
	return o, err == nil
}

// GateMain is the gate, and never returns. On its socket it sends a byte when
// it is ready, and waits for one. Then execve either closes the socket, or
// fails, and the errno is sent as a last byte.
func GateMain() {
	orders, ok := parseOrders(os.Args)
	if !ok {
		fmt.Fprintf(os.Stderr, "probesh: %s is for probesh's own use; see probesh --help\n", GateArg)
		os.Exit(64)
	}
	unix.CloseOnExec(orders.socket)
	socket := os.NewFile(uintptr(orders.socket), "gate")
	if errno, ok := errors.AsType[syscall.Errno](orders.follow(socket)); ok {
		_, _ = socket.Write([]byte{byte(errno)})
	}
	os.Exit(127)
}

func (o gateOrders) follow(socket *os.File) error {
	if o.mode != Independent {
		if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
			return err
		}
	}
	o.ignored.ignoreOnly()
	env := os.Environ()
	for i := range env {
		env[i] = strings.TrimPrefix(env[i], hidden)
	}
	message := []byte{0}
	if _, err := socket.Write(message); err != nil {
		return err
	}
	if _, err := socket.Read(message); err != nil {
		return err
	}
	// This also puts back the RLIMIT_NOFILE that the Go runtime raised.
	return syscall.Exec(o.path, o.argv, env)
}
