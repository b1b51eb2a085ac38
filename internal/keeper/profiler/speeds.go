package profiler

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"probesh/internal/keeper/profiler/record"
)

const cpuFolder = "/sys/devices/system/cpu"

// speeds watches how fast the CPUs are, where the kernel tells that.
type speeds struct {
	cores    []core
	polledAt int64
}

type core struct {
	number   uint16
	capacity int32
	// frequency is the file with its kHz, or empty. mhz is what was last sent, or -1.
	frequency string
	mhz       int32
}

func findSpeeds(folder string, cpus int) (s speeds) {
	for number := range cpus {
		own := fmt.Sprintf("%s/cpu%d/", folder, number)
		c := core{number: uint16(number), capacity: readNumber(own + "cpu_capacity"), mhz: -1}
		if path := own + "cpufreq/scaling_cur_freq"; readNumber(path) > 0 {
			c.frequency = path
		}
		s.cores = append(s.cores, c)
	}
	s.cores = slices.DeleteFunc(s.cores, func(c core) bool { return c.capacity == 0 && c.frequency == "" })
	return s
}

func readNumber(path string) int32 {
	text, _ := os.ReadFile(path)
	n, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32)
	return int32(n)
}

// poll tells of the speeds that have changed. The more cores there are, the less often it looks.
func (s *speeds) poll(now int64, out *output) {
	const perCore = int64(5 * time.Millisecond)
	if now-s.polledAt < perCore*int64(len(s.cores)) {
		return
	}
	s.polledAt = now
	for i := range s.cores {
		c, mhz := &s.cores[i], int32(0)
		if c.frequency != "" {
			mhz = readNumber(c.frequency) / 1000
		}
		if mhz != c.mhz {
			c.mhz = mhz
			out.add(&record.Record{Kind: record.Speed, CPU: c.number, Time: now, Other: c.capacity, Value: uint64(mhz)})
		}
	}
}
