//go:build vm

// Package vm tests the static binary on other kernels, under QEMU. The test
// binary is built again for the guest, where it runs testdata/*.txtar on the
// programs that testdata/build.sh made.
package vm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig"
	"probesh/internal/testrig/scriptcmd"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// A machine is a kind of guest.
type machine struct {
	arch, triplet, console string
	qemu                   []string
}

var arm64 = machine{
	"arm64", "aarch64-linux-gnu", "ttyAMA0",
	[]string{"qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on"},
}

// A run is one boot of a guest.
type run struct {
	// guest is the folder under .cache that has the kernel.
	guest string
	// asked is the value of $PROBESH_ENGINE, and engine the one that must then be in use.
	asked, engine string
}

func TestArm64(t *testing.T) {
	for name, r := range map[string]run{
		"debian12": {"guest-arm64", "auto", "ftrace"},
		"debian13": {"guest-arm64-13", "auto", "bpf"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			arm64.test(t, r)
		})
	}
}

func TestFtraceOnNewArm64(t *testing.T) {
	arm64.test(t, run{"guest-arm64-13", "ftrace", "ftrace"})
}

func TestX86(t *testing.T) {
	x86 := machine{"amd64", "x86_64-linux-gnu", "ttyS0", []string{"qemu-system-x86_64", "-cpu", "max"}}
	x86.test(t, run{"guest-amd64", "auto", "ftrace"})
}

// test boots once, and reports each script as a subtest. $VM_SUITE names a
// folder to use instead of testdata.
func (m machine) test(t *testing.T, r run) {
	suite, err := filepath.Abs(cmp.Or(os.Getenv("VM_SUITE"), "testdata"))
	testrig.Must(t, err)
	scripts, _ := filepath.Glob(filepath.Join(suite, "*.txtar"))
	if len(scripts) == 0 {
		t.Fatalf("%s has no scripts", suite)
	}
	guest, err := filepath.Abs("../../.cache/" + r.guest)
	testrig.Must(t, err)
	initramfs := m.initramfs(t, filepath.Join(guest, "busybox"), suite)
	console := m.boot(t, filepath.Join(guest, "vmlinuz"), initramfs, r)
	t.Log(regexp.MustCompile(`guest: .*`).FindString(console))
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".txtar")
		t.Run(name, func(t *testing.T) {
			if !regexp.MustCompile(`--- PASS: TestInGuest\w*/` + name + " ").MatchString(console) {
				t.Error("it did not pass in the guest")
			}
		})
	}
	if !strings.Contains(console, "guest status 0\n") || t.Failed() {
		t.Errorf("the guest's console:\n%s", console)
	}
}

func (m machine) initramfs(t *testing.T, busybox, suite string) string {
	root, image := t.TempDir(), filepath.Join(t.TempDir(), "initramfs")
	probesh := testrig.GoProgram(t, "probesh/cmd/probesh", "GOARCH="+m.arch)
	env := []string{
		"env", "CGO_ENABLED=0", "GOARCH=" + m.arch,
		"CC=" + m.triplet + "-gcc", "CXX=" + m.triplet + "-g++", "OBJCOPY=" + m.triplet + "-objcopy",
	}
	tests := filepath.Join(root, "vm.test")
	testrig.Tool(t, "", append(env, "go", "test", "-c", "-vet=off", "-tags=vm", "-ldflags=-s", "-o", tests)...)
	testrig.Tool(t, "", append(env, "sh", "initramfs.sh", root, busybox, probesh, suite, image)...)
	return image
}

func (m machine) boot(t *testing.T, kernel, initramfs string, r run) string {
	// The kernel gives init the settings that it does not know as its environment.
	settings := fmt.Sprintf("console=%s quiet panic=-1 PROBESH_ENGINE=%s ENGINE=%s", m.console, r.asked, r.engine)
	// This outlasts the time-out of the tests in the guest, which shows what hung.
	ctx, cancel := context.WithTimeout(t.Context(), 7*time.Minute)
	defer cancel()
	console, err := exec.CommandContext(ctx, m.qemu[0], slices.Concat(m.qemu[1:], []string{
		// With a host thread for each CPU, QEMU 7.2's guests have frozen, and their
		// kernels have counted hits but recorded none.
		"-accel", "tcg,thread=single",
		"-smp", "2", "-m", "1024", "-nographic", "-nic", "none", "-no-reboot",
		"-kernel", kernel, "-initrd", initramfs, "-append", settings,
	})...).CombinedOutput()
	if err != nil {
		t.Errorf("QEMU: %v", err)
	}
	return strings.ReplaceAll(string(console), "\r", "")
}

// suspendScript takes a CPU offline, which other scripts would notice.
const suspendScript = "/suite/suspend.txtar"

// TestInGuest and TestInGuestAlone are what the guest's init runs.
func TestInGuest(t *testing.T) {
	scripts, _ := filepath.Glob("/suite/*.txtar")
	runInGuest(t, slices.DeleteFunc(scripts, func(script string) bool { return script == suspendScript }))
}

func TestInGuestAlone(t *testing.T) {
	scripts, _ := filepath.Glob(suspendScript) // a suite of one's own may lack it
	runInGuest(t, scripts)
}

func runInGuest(t *testing.T, scripts []string) {
	if len(scripts) == 0 {
		return
	}
	setup := func(env *testscript.Env) error {
		for _, name := range []string{"PROBESH_ENGINE", "ENGINE"} {
			env.Setenv(name, os.Getenv(name))
		}
		return nil
	}
	testscript.Run(t, testscript.Params{Files: scripts, Cmds: scriptcmd.Commands(), Setup: setup})
}
