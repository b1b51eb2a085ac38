package invoker

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestSudoed(t *testing.T) {
	cases := map[string]bool{"1000": true, "0": false, "": false, "x": false, "-1": false, "4294967295": false}
	for uid, want := range cases {
		t.Setenv("SUDO_UID", uid)
		t.Setenv("SUDO_GID", "100")
		if u, got := Sudoed(); got != want || got && u != (User{UID: 1000, GID: 100}) {
			t.Errorf("with SUDO_UID=%s, Sudoed() = %v, %v", uid, u, got)
		}
	}
}

func TestBecomeUndoesARealSudo(t *testing.T) {
	if !testrig.AtDesk(t, testrig.DeskOptions{}, "sudo") {
		return
	}
	u, ok := Sudoed()
	if want := (User{testrig.UserName, testrig.UserID, testrig.UserID}); !ok || u != want {
		t.Fatalf("Sudoed() = %v, %v", u, ok)
	}
	testrig.Must(t, u.Become())

	threads, err := filepath.Glob("/proc/self/task/*/status")
	if err != nil || len(threads) < 2 {
		t.Fatalf("threads: %q, %v", threads, err)
	}
	for _, thread := range threads {
		status := testrig.ReadFile(t, thread)
		for _, want := range []string{
			fmt.Sprintf("Uid:\t%d\t%[1]d\t%[1]d\t%[1]d\n", u.UID),
			fmt.Sprintf("Gid:\t%d\t%[1]d\t%[1]d\t%[1]d\n", u.GID),
			fmt.Sprintf("Groups:\t%d %d \n", u.GID, testrig.ExtraGroupID),
			"CapPrm:\t0000000000000000\n",
		} {
			if !strings.Contains(status, want) {
				t.Errorf("%s lacks %q:\n%s", thread, want, status)
			}
		}
	}
	if syscall.Setuid(0) == nil {
		t.Error("root can be had again")
	}
	home, err := os.Getwd()
	testrig.Must(t, err)
	for name, want := range map[string]string{
		"HOME": home, "USER": u.Name, "LOGNAME": u.Name, "XDG_RUNTIME_DIR": fmt.Sprint("/run/user/", u.UID), "SUDO_UID": "",
	} {
		if got := os.Getenv(name); got != want {
			t.Errorf("$%s is %q, not %q", name, got, want)
		}
	}
}
