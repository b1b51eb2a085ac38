package procfs

import (
	"os"
	"strings"
)

// BootID returns the kernel's random name for this boot, or "" if it has none.
func BootID() string {
	text, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(text))
}
