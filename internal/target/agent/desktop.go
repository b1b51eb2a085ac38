package agent

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/target/scope"
)

// adoptDesktop adds the variables that a program started from the user's desktop
// has and a login over ssh lacks, such as WAYLAND_DISPLAY. The user's systemd has
// them, if there is one.
func adoptDesktop() {
	var stat unix.Stat_t
	runtimeDir := fmt.Sprintf("/run/user/%d", os.Getuid())
	if unix.Stat(runtimeDir, &stat) == nil && int(stat.Uid) == os.Getuid() {
		setIfUnset("XDG_RUNTIME_DIR", runtimeDir)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	manager, err := scope.Connect(ctx)
	if err != nil {
		return
	}
	defer manager.Close()
	desktop, _ := manager.Environment(ctx)
	for name, value := range desktop {
		setIfUnset(name, value)
	}
}

func setIfUnset(name, value string) {
	if _, set := os.LookupEnv(name); !set {
		_ = os.Setenv(name, value) // it only refuses what no program could be given
	}
}
