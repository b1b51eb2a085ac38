//go:build vm

// Package vm tests the static binary on other kernels, under QEMU. The test
// binary is built again for the guest, where it runs the scripts of testdata.
package vm

import (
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

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// A machine is a kind of guest.
type machine struct {
	arch, triplet, console string
	qemu                   []string
}

var (
	arm64 = machine{
		"arm64", "aarch64-linux-gnu", "ttyAMA0",
		[]string{"qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on"},
	}
	amd64 = machine{"amd64", "x86_64-linux-gnu", "ttyS0", []string{"qemu-system-x86_64", "-cpu", "max"}}
)

// A run is one boot of a guest.
type run struct {
	// kernel names a folder that tools/fetch-guest has filled.
	kernel string
	// asked is the value of $PROBESH_ENGINE, and engine the one that must then be in use.
	asked, engine string
}

// byDefault is a run that leaves the choice of the engine to probesh.
func byDefault(kernel string) run {
	if kernel == "6.1" {
		return run{kernel, "auto", "ftrace"}
	}
	return run{kernel, "auto", "bpf"}
}

// TestCI runs only scripts whose every value is exact. On x86-64 the machine's own kernel
// has had the other tests, so the guest has only those that depend on the kernel's version.
func TestCI(t *testing.T) {
	arm64.test(t, scriptsAt(t, "*"), byDefault("newest"), byDefault("6.1"))
	amd64.test(t, scriptsAt(t, "kernel-*"), byDefault("newest"))
}

// TestKernels runs the scripts that $SCRIPTS lists, or all, on the kernels that $KERNELS lists.
func TestKernels(t *testing.T) {
	patterns := strings.Fields(os.Getenv("SCRIPTS"))
	if len(patterns) == 0 {
		patterns = []string{"*", "timed/*"}
	}
	var runs []run
	for kernel := range strings.FieldsSeq(os.Getenv("KERNELS")) {
		if asked := os.Getenv("PROBESH_ENGINE"); asked != "" {
			runs = append(runs, run{kernel, asked, asked})
		} else {
			runs = append(runs, byDefault(kernel))
		}
	}
	if len(runs) == 0 {
		t.Fatal("$KERNELS lists none; use make test-kernels")
	}
	for _, m := range []machine{arm64, amd64} {
		m.test(t, scriptsAt(t, patterns...), runs...)
	}
}

// scriptsAt returns the scripts of testdata that match patterns, which lack the ending.
func scriptsAt(t *testing.T, patterns ...string) (scripts []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join("testdata", pattern+".txtar"))
		if err != nil || len(found) == 0 {
			t.Fatalf("no script in testdata matches %s", pattern)
		}
		scripts = append(scripts, found...)
	}
	return scripts
}

func nameOf(script string) string { return strings.TrimSuffix(filepath.Base(script), ".txtar") }

// path leads to what tools/fetch-guest has downloaded for the machine.
func (m machine) path(t *testing.T, parts ...string) string {
	path, err := filepath.Abs(filepath.Join("../../.cache/guest-"+m.arch, filepath.Join(parts...)))
	testrig.Must(t, err)
	return path
}

// test boots once for each run, and reports each script as a subtest.
func (m machine) test(t *testing.T, scripts []string, runs ...run) {
	t.Run(m.arch, func(t *testing.T) {
		t.Parallel()
		initramfs := m.initramfs(t, scripts)
		for _, r := range runs {
			t.Run(r.kernel, func(t *testing.T) {
				t.Parallel()
				checkConsole(t, m.boot(t, initramfs, r), scripts)
			})
		}
	})
}

func checkConsole(t *testing.T, console string, scripts []string) {
	t.Log(regexp.MustCompile(`guest: .*`).FindString(console))
	for _, script := range scripts {
		t.Run(nameOf(script), func(t *testing.T) {
			result := regexp.MustCompile(`--- PASS: TestInGuest/` + nameOf(script) + " (.*)").FindStringSubmatch(console)
			if result == nil {
				t.Fatal("it did not pass in the guest")
			}
			t.Log(result[1])
		})
	}
	if !strings.Contains(console, "guest status 0\n") || t.Failed() {
		t.Errorf("the guest's console:\n%s", console)
	}
}

func (m machine) boot(t *testing.T, initramfs string, r run) string {
	// The kernel gives init the settings that it does not know as its environment.
	settings := fmt.Sprintf("console=%s quiet panic=-1 preempt=full PROBESH_ENGINE=%s ENGINE=%s KERNEL=%s",
		m.console, r.asked, r.engine, r.kernel)
	// This outlasts the time-out of the tests in the guest, which shows what hung.
	ctx, cancel := context.WithTimeout(t.Context(), 11*time.Minute)
	defer cancel()
	console, err := exec.CommandContext(ctx, m.qemu[0], slices.Concat(m.qemu[1:], []string{
		// With a host thread for each CPU, QEMU 7.2's guests have frozen, and their
		// kernels have counted hits but recorded none.
		"-accel", "tcg,thread=single",
		"-smp", "2", "-m", "1024", "-nographic", "-nic", "none", "-no-reboot",
		"-kernel", m.path(t, r.kernel, "vmlinuz"), "-initrd", initramfs, "-append", settings,
	})...).CombinedOutput()
	if err != nil {
		t.Errorf("QEMU: %v", err)
	}
	return strings.ReplaceAll(string(console), "\r", "")
}
