package procfs

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func started(t *testing.T, argv ...string) Info {
	cmd := exec.Command(argv[0], argv[1:]...)
	testrig.Must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	info, ok := Look(cmd.Process.Pid)
	if !ok || info.Parent != os.Getpid() || !info.Alive() {
		t.Fatalf("Look gave %+v, %v", info, ok)
	}
	return info
}

func TestAnEarlierOwnerOfAPidIsNotSignalled(t *testing.T) {
	info := started(t, "sleep", "1000")
	earlier := ID{info.PID, info.Started - 1}
	testrig.Must(t, earlier.Signal(syscall.SIGKILL))
	testrig.Must(t, info.Signal(syscall.SIGTERM))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(info.PID, &status, 0, nil)
	if err != nil || status.Signal() != syscall.SIGTERM {
		t.Errorf("it ended with %v, %v", status.Signal(), err)
	}
}

func TestAZombieIsListedButNotAlive(t *testing.T) {
	info := started(t, "sleep", "1000")
	testrig.Must(t, info.Signal(syscall.SIGKILL))
	testrig.Await(t, "its end", func() bool { return !info.Alive() })
	all, err := All()
	info.Ended = true
	if err != nil || !slices.Contains(all, info) {
		t.Errorf("All() lacks %+v: %v", info, err)
	}
}

const oddStat = "7 (a) Z 1 (b) Z 3 4 5 0 -1 0 0 0 0 0 0 0 0 0 20 0 2 0 99 0"

func TestOddNameAndThreadsThatOutliveMain(t *testing.T) {
	if got, ok := parseStat(7, []byte(oddStat)); !ok ||
		got != (Info{ID: ID{7, 99}, Parent: 3, Session: 5, Comm: "a) Z 1 (b", Leaderless: true}) {
		t.Errorf("parseStat gave %+v, %v", got, ok)
	}
}

func FuzzParseStat(f *testing.F) {
	f.Add([]byte(oddStat))
	f.Add([]byte(")"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if info, ok := parseStat(7, text); ok && info.PID != 7 {
			t.Errorf("the pid became %d", info.PID)
		}
	})
}
