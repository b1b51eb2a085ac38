package procfs

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// BootID returns the kernel's random name for this boot, or "" if it has none.
func BootID() string {
	text, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(text))
}

// KernelRelease is the running kernel's release, as uname gives it.
func KernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only for a bad pointer
	return unix.ByteSliceToString(name.Release[:])
}
