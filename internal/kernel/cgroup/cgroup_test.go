package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	unified = "30 1 0:26 /pod /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw\n"
	older   = "31 1 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n" +
		"32 1 0:28 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
	membership = "3:cpuset:/wrong\n2:cpu,cpuacct:/a/b\n0::/pod/c\n"
)

func TestAProcessIsFoundInTheHierarchyThatLimitsCPUTime(t *testing.T) {
	for mounts, want := range map[string]string{unified: "/sys/fs/cgroup/c", unified + older: "/sys/fs/cgroup/cpu/a/b"} {
		mount, _ := parseMounts(mounts)
		if got, found := mount.folderIn(membership); !found || got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	mount, _ := parseMounts(unified)
	if got, found := mount.folderIn("0::/elsewhere\n"); found {
		t.Errorf("got %q", got)
	}
}

func TestAQuotaBindsTheCgroupsBelowIt(t *testing.T) {
	mount := Mount{root: "/", point: t.TempDir(), isUnified: true}
	outer := filepath.Join(mount.point, "outer")
	if err := errors.Join(
		os.MkdirAll(outer+"/inner", 0o755),
		os.WriteFile(outer+"/inner/cpu.max", []byte("max 100000\n"), 0o644),
		os.WriteFile(outer+"/cpu.max", []byte("20000 50000\n"), 0o644),
		os.WriteFile(outer+"/cpu.stat", []byte("nr_throttled 3\nthrottled_usec 1500\n"), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	got := mount.QuotasOver(outer + "/inner")
	if !slices.Equal(got, []Quota{{outer, 50 * time.Millisecond}}) || got[0].Throttled() != 1500*time.Microsecond {
		t.Errorf("got %v", got)
	}
}

func FuzzFolder(f *testing.F) {
	f.Add(unified+older, membership)
	f.Fuzz(func(t *testing.T, mounts, membership string) {
		mount, _ := parseMounts(mounts)
		folder, found := mount.folderIn(membership)
		if found && filepath.IsAbs(mount.point) && !strings.HasPrefix(folder, filepath.Clean(mount.point)) {
			t.Errorf("%q is outside %q", folder, mount.point)
		}
	})
}
