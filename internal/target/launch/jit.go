package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"probesh/internal/binary/jit"
	"probesh/internal/binary/machine"
)

// askForNames adds to some changes of the environment those that make JavaScriptCore, node
// and Python name the code that they generate. All write to /tmp, which every sandbox has.
func askForNames(changes map[string]string) {
	// Node buffers a jitdump file until it exits, but writes its perf map line by line.
	const nodeOptions = " --perf-basic-prof --interpreted-frames-native-stack"
	earlier, changed := changes["NODE_OPTIONS"]
	if !changed {
		earlier = os.Getenv("NODE_OPTIONS")
	}
	changes["NODE_OPTIONS"] = strings.TrimSpace(earlier + nodeOptions)
	changes["JSC_useJITDump"], changes["JSC_jitDumpDirectory"] = "1", "/tmp"
	changes["PYTHONPERFSUPPORT"] = "1"
}

// NameFiles stands for the files that a launch with Spec.JIT has caused.
type NameFiles struct {
	// PIDs are those of the program and of all its descendants.
	PIDs []int32
	// Cwd is the Spec's, and Age the time since the launch.
	Cwd string
	Age time.Duration
}

// Remove removes the files. One that is older than the launch is another process's, and stays.
func (f NameFiles) Remove() {
	const clockGrain = 20 * time.Millisecond
	launched := time.Now().Add(-f.Age - clockGrain)
	folder := cmp.Or(f.Cwd, ".")
	entries, _ := os.ReadDir(folder) // nobody can have written to a folder that is not there
	logs := map[int32][]string{}     // node leaves these beside its perf map
	for _, entry := range entries {
		var isolate, pid int64
		_, err := fmt.Sscanf(entry.Name(), "isolate-%v-%d-v8.log", &isolate, &pid)
		if err == nil && strings.HasSuffix(entry.Name(), "-v8.log") {
			logs[int32(pid)] = append(logs[int32(pid)], filepath.Join(folder, entry.Name()))
		}
	}
	for _, pid := range f.PIDs {
		names := []string{machine.UsualNamesPath(jit.PerfMap, pid), machine.UsualNamesPath(jit.Dump, pid)}
		for _, path := range append(names, logs[pid]...) {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.ModTime().After(launched) {
				_ = os.Remove(path) // it may belong to a user that the program became
			}
		}
	}
}
