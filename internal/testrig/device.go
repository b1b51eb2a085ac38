package testrig

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"probesh/internal/testrig/relay"
)

// DeviceHost is the name by which a Device is reached.
const DeviceHost = UserName + "@127.0.0.1"

// A Device is a desk that takes ssh: a real dropbear, reached through a port of
// 127.0.0.1 and a Wire. Its /run is its own, so it can have files that the
// workstation lacks.
type Device struct {
	*Desk
	// SSH is the value for $PROBESH_SSH.
	SSH string
	// Wire must be set up before it is used.
	Wire relay.Wire
	// Logins counts connections. Sent and Received count the device's bytes.
	Logins, Sent, Received atomic.Int64

	mu    sync.Mutex
	conns []io.Closer
}

// NewDevice lets the user of a desk, who must not be root, log in for the rest of a test.
func NewDevice(t testing.TB, desk *Desk) *Device {
	t.Helper()
	key, public := NewKey(t)
	Must(t, os.Mkdir(filepath.Join(desk.Home, ".ssh"), 0o700))
	Must(t, os.WriteFile(filepath.Join(desk.Home, ".ssh", "authorized_keys"), []byte(public), 0o600))
	Tool(t, desk.Home, "dropbearkey", "-t", "ed25519", "-f", ".ssh/host")
	desk.Give(t, desk.Home)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	d := &Device{Desk: desk, SSH: SSHCommand(key, listener.Addr().(*net.TCPAddr).Port)}
	t.Cleanup(func() {
		_ = listener.Close()
		d.Cut()
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if err := d.serve(conn); err != nil {
				t.Errorf("cannot start dropbear: %v", err)
			}
		}
	}()
	return d
}

// NewKey makes a key for ssh. It returns the private one's path, and the public one's text.
func NewKey(t testing.TB) (path, public string) {
	t.Helper()
	path = filepath.Join(Dir(t), "key")
	Tool(t, "", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path)
	return path, ReadFile(t, path+".pub")
}

// SSHCommand is the command line for a server whose host key is new. It reads and
// writes none of the user's files.
func SSHCommand(key string, port int) string {
	return fmt.Sprintf("ssh -F /dev/null -p %d -i '%s' -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes "+
		"-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR "+
		"-o KexAlgorithms=curve25519-sha256", port, key)
}

// serve starts a dropbear for one connection, as inetd would.
func (d *Device) serve(client net.Conn) error {
	d.Logins.Add(1)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_ = unix.SetNonblock(pair[0], true)
	server, theirs := os.NewFile(uintptr(pair[0]), "dropbear"), os.NewFile(uintptr(pair[1]), "dropbear")
	defer theirs.Close()
	d.mu.Lock()
	d.conns = append(d.conns, client, server)
	d.mu.Unlock()

	dropbear := d.Command("dropbear", "-i", "-s", "-r", ".ssh/host")
	dropbear.Stdin, dropbear.Stdout = theirs, theirs
	if err := dropbear.Start(); err != nil {
		return err
	}
	go func() { _ = dropbear.Wait() }()
	go d.Wire.Carry(server, client, &d.Received)
	go d.Wire.Carry(client, server, &d.Sent)
	return nil
}

// Cut closes the connections that there are.
func (d *Device) Cut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.conns {
		_ = conn.Close()
	}
	d.conns = nil
}
