package ftrace

import (
	"fmt"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
)

// Follow implements source.Follower. It adds a process to the pid filter, and starts recording.
func (s *Source) Follow(request wire.Process) (since int64, err error) {
	if !s.begun() {
		return clock.Now(), nil
	}
	instance := s.instances[wire.Traced]
	// The kernel adds what a followed thread starts. One that starts between
	// our listing and our write is caught by the next round.
	const maxRounds = 10
	tried := map[int32]bool{}
	for range maxRounds {
		followed, err := instance.Followed()
		if err != nil {
			return 0, err
		}
		for _, tid := range followed {
			tried[tid] = true
		}
		var missing []int32
		for _, tid := range threadsOf(request) {
			if !tried[tid] {
				tried[tid], missing = true, append(missing, tid)
			}
		}
		if len(missing) == 0 {
			break
		}
		if err := instance.Follow(missing); err != nil {
			return 0, fmt.Errorf("cannot tell the kernel which process to trace: %w", err)
		}
	}
	if len(tried) == 0 { // with no filter, recording would take in everyone
		return 0, fmt.Errorf("process %d has exited", request.PID)
	}
	return clock.Now(), instance.SetRecording(true)
}

func threadsOf(request wire.Process) []int32 {
	if !request.Family {
		return []int32{request.PID}
	}
	var tids []int32
	for _, member := range procfs.Family(request.PID) {
		tids = append(tids, procfs.ThreadIDs(member.PID)...)
	}
	return tids
}
