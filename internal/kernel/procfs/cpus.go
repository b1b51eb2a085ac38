package procfs

import (
	"os"
	"strconv"
	"strings"
)

// PossibleCPUs is one more than the highest number that a CPU can have, online or
// not. It is 0 if /sys does not say.
func PossibleCPUs() int {
	text, _ := os.ReadFile("/sys/devices/system/cpu/possible") // as in "0-7"
	list := strings.TrimSpace(string(text))
	last, err := strconv.Atoi(list[strings.LastIndexAny(list, "-,")+1:])
	if err != nil {
		return 0
	}
	return last + 1
}
