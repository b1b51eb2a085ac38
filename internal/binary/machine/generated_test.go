package machine_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"probesh/internal/binary/machine"
)

func TestPerfMapInAContainer(t *testing.T) {
	// The shell is pid 1 of its namespace, with a /tmp of its own.
	shell := exec.Command("sh", "-ec", "mount -t tmpfs none /tmp; echo 10 8 name >/tmp/perf-1.map; echo ready; read end")
	shell.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	in, _ := shell.StdinPipe()
	out, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = in.Close(), shell.Wait() }()
	bufio.NewScanner(out).Scan()

	pid := int32(shell.Process.Pid)
	request := machine.NamesRequest{PID: pid}
	if batch, err := (machine.Local{}).GeneratedNames(request); len(batch.Functions) != 1 {
		t.Errorf("read %v (%v)", batch, err)
	}
	path := fmt.Sprintf("/proc/%d/root/tmp/perf-1.map", pid)
	for what, replace := range map[string]func() error{
		"nothing": func() error { return nil },
		"a FIFO":  func() error { return syscall.Mkfifo(path, 0o600) },
		"a link":  func() error { return os.Symlink("/etc/passwd", path) },
	} {
		_ = os.Remove(path)
		if err := replace(); err != nil {
			t.Fatal(err)
		}
		if batch, _ := (machine.Local{}).GeneratedNames(request); len(batch.Functions) > 0 {
			t.Errorf("%s reads as %v", what, batch)
		}
	}
}
