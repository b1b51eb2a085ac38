// Package scope starts and stops the systemd scopes of the user's manager, the
// units in which a desktop runs its applications.
package scope

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

const (
	managerInterface = "org.freedesktop.systemd1.Manager"
	// answerPatience bounds each exchange, so a stuck manager is an error.
	answerPatience = 25 * time.Second
)

// A Manager is a connection to the user's systemd.
type Manager struct {
	conn *systemd.Conn
	// object serves the calls that go-systemd does not wrap.
	object dbus.BusObject
}

// Connect dials the manager's private socket. The session bus would need an
// address that ssh does not set, and a daemon that may not run.
func Connect(ctx context.Context) (*Manager, error) {
	dir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Getuid()))
	socket := filepath.Join(dir, "systemd", "private")
	m, err := connect(ctx, socket)
	if err != nil {
		if syscallErr, ok := errors.AsType[*os.SyscallError](err); ok {
			err = syscallErr.Err
		}
		return nil, fmt.Errorf("no systemd user manager answers at %s: %w; "+
			"log in as the desktop's user, or start one with `loginctl enable-linger`, and check $XDG_RUNTIME_DIR", socket, err)
	}
	return m, nil
}

func connect(ctx context.Context, path string) (*Manager, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	// The handshake takes no context, so only closing its socket can end it.
	failed, fail := context.WithCancel(context.Background())
	keep := context.AfterFunc(ctx, fail)
	m := &Manager{}
	var err error
	m.conn, err = systemd.NewConnection(func() (*dbus.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, "unix", path)
		if err != nil {
			return nil, err
		}
		conn, err := dbus.NewConn(socket, dbus.WithContext(failed))
		if err != nil {
			return nil, errors.Join(err, socket.Close())
		}
		if m.object == nil {
			m.object = conn.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1")
		}
		// A private socket has no bus daemon behind it to say Hello to.
		return conn, conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))})
	})
	if err != nil || !keep() {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return m, nil
}

// Close ends the connection. Scopes live on.
func (m *Manager) Close() { m.conn.Close() }

// Environment returns the variables that the manager gives to what it starts.
// They include the desktop's, which a login over ssh lacks.
func (m *Manager) Environment(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	var entries []string
	err := m.object.CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, managerInterface, "Environment").
		Store(&entries)
	if err != nil {
		return nil, failure("read the user manager's environment", err)
	}
	env := make(map[string]string, len(entries))
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env, nil
}

// List returns the names of the scopes that have processes, sorted.
func (m *Manager) List(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	live, _, err := m.matching(ctx, "*")
	return live, err
}

// matching sorts the scopes that a glob matches by their state. It leaves out
// init.scope, which is the manager itself.
func (m *Manager) matching(ctx context.Context, glob string) (live, failed []string, err error) {
	units, err := m.conn.ListUnitsByPatternsContext(ctx, nil, []string{glob})
	if err != nil {
		return nil, nil, failure("list the user's scopes", err)
	}
	for _, unit := range units {
		switch {
		case !strings.HasSuffix(unit.Name, ".scope") || unit.Name == "init.scope" || unit.ActiveState == "inactive":
		case unit.ActiveState == "failed":
			failed = append(failed, unit.Name)
		default:
			live = append(live, unit.Name)
		}
	}
	slices.Sort(live)
	return live, failed, nil
}

func failure(action string, err error) error {
	return fmt.Errorf("cannot %s: %w; see `journalctl --user -e` for the user manager's side", action, err)
}

// poll asks until done or ctx's end. Polling also sees what no job reports: a
// scope that another client stops, and processes that outlast their unit.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
