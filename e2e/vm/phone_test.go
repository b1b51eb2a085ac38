//go:build vm

package vm

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig"
	"probesh/internal/testrig/scriptcmd"
)

// TestPhone runs phone/*.txtar here, with $PROBESH_HOST set to an arm64
// guest that has stripped programs and no probesh. $DEBUG has their debug files.
func TestPhone(t *testing.T) {
	bin, debug := t.TempDir(), t.TempDir()
	testrig.Tool(t, bin, "cp", testrig.Probesh(t), "probesh")
	testrig.Tool(t, bin, "cp", testrig.GoProgram(t, "probesh/cmd/probesh", "GOARCH=arm64"), "probesh-linux-arm64")
	ssh := bootPhone(t, debug)

	scripts, err := filepath.Glob("phone/*.txtar")
	testrig.Must(t, err)
	cache := t.TempDir()
	variables := []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "XDG_CACHE_HOME=" + cache,
		"PROBESH_SSH=" + ssh, "PROBESH_HOST=root@127.0.0.1", "DEBUG=" + debug,
	}
	// One at a time, as they look at the state of the whole guest.
	for _, script := range scripts {
		t.Run("", func(t *testing.T) {
			testscript.Run(t, testscript.Params{Files: []string{script}, Cmds: scriptcmd.Commands(),
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, variables...)
					return nil
				}})
		})
	}
}

// bootPhone returns the value for $PROBESH_SSH, once the guest takes ssh.
func bootPhone(t *testing.T, debug string) string {
	const kernel = "6.12"
	root, image := t.TempDir(), filepath.Join(t.TempDir(), "initramfs")
	key, public := testrig.NewKey(t)
	arm64.crossTool(t, "", "sh", "phone/build.sh", root, debug)
	arm64.crossTool(t, "", "sh", "phone.sh", root, arm64.path(t), arm64.path(t, kernel, "modules"), public, image)

	port := freePort(t)
	console := filepath.Join(t.TempDir(), "console")
	qemu := exec.Command("qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on",
		"-accel", "tcg,thread=single", "-smp", "2", "-m", "1024", "-no-reboot",
		"-display", "none", "-monitor", "none", "-serial", "file:"+console,
		"-netdev", fmt.Sprintf("user,id=n,restrict=on,hostfwd=tcp:127.0.0.1:%d-:22", port),
		"-device", "virtio-net-device,netdev=n",
		"-kernel", arm64.path(t, kernel, "vmlinuz"), "-initrd", image, "-append", "console=ttyAMA0 quiet panic=-1")
	qemu.Stderr = os.Stderr
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	testrig.Must(t, qemu.Start())
	shown := func() string {
		text, _ := os.ReadFile(console)
		return string(text)
	}
	t.Cleanup(func() {
		_ = qemu.Process.Kill()
		_ = qemu.Wait()
		t.Log(shown())
	})
	testrig.Await(t, "the guest to boot", func() bool { return strings.Contains(shown(), "takes ssh") })
	return testrig.SSHCommand(key, port)
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testrig.Must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
