package keeper

import (
	"fmt"
	"io"
	"slices"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
)

// follow has each engine that is in use trace a process. It moves since up to the
// time before which nothing of the process was recorded.
func (s *session) follow(request wire.Follow, since *int64) error {
	if _, exists := procfs.ProcessOf(request.PID); !exists {
		return fmt.Errorf("there is no process %d", request.PID)
	}
	if request.EndsWithShell {
		s.drainer.track(request.PID)
	}
	// After a suspend that no alarm told of, its exec could go unseen.
	if err := s.drainer.checkCPUs(); err != nil {
		return err
	}
	// ftrace is slow to begin, so it goes first: no call may be recorded without the
	// tracepoints that fire within it.
	if s.ftrace.begun() {
		if err := s.ftrace.follow(request, since); err != nil {
			return err
		}
	}
	if s.bpf == nil {
		return nil
	}
	return s.bpf.Follow(request.PID, request.Family)
}

// follow adds a process to the pid filter, and starts recording.
func (s *ftrace) follow(request wire.Follow, since *int64) error {
	instance := s.instances[wire.Traced]
	// The kernel adds what a followed thread starts. One that starts between
	// our listing and our write is caught by the next round.
	const maxRounds = 10
	tried := map[int32]bool{}
	for range maxRounds {
		followed, err := instance.Followed()
		if err != nil {
			return err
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
			return fmt.Errorf("cannot tell the kernel which process to trace: %w", err)
		}
	}
	if len(tried) == 0 { // with no filter, recording would take in everyone
		return fmt.Errorf("process %d has exited", request.PID)
	}
	if !s.following {
		s.following, *since = true, clock.Now()
	}
	return instance.SetRecording(true)
}

func threadsOf(request wire.Follow) []int32 {
	if !request.Family {
		return []int32{request.PID}
	}
	var tids []int32
	for _, member := range procfs.Family(request.PID) {
		tids = append(tids, procfs.ThreadIDs(member.PID)...)
	}
	return tids
}

func survey(pid int32) []procfs.Description {
	var chosen []procfs.Status
	if pid == 0 {
		chosen = procfs.Living()
	} else {
		chosen = procfs.Family(pid)
	}
	processes := make([]procfs.Description, len(chosen))
	for i, status := range chosen {
		processes[i] = procfs.Describe(status)
	}
	return processes
}

// inspect looks at each armed site in each process that maps it as code. Only
// "breakpoint or not" leaves the keeper, never a process's memory.
func (s *session) inspect(pids []int32) []wire.Placement {
	var placements []wire.Placement
	armed := s.armedOffsets()
	for _, pid := range pids {
		mappings, _ := procfs.Mappings(pid)
		memory, err := procfs.OpenMemory(pid)
		if err != nil {
			continue
		}
		for id, offsets := range armed {
			placement := s.files[id].placement(memory, mappings, offsets)
			if len(placement.Present)+len(placement.Missing) > 0 {
				placement.PID = pid
				placements = append(placements, placement)
			}
		}
		_ = memory.Close()
	}
	return placements
}

func (f *file) placement(memory io.ReaderAt, mappings []procfs.Mapping, offsets []uint64) wire.Placement {
	placement := wire.Placement{File: f.ID}
	for _, m := range mappings {
		if f.handle == nil || m.File != f.mapped || !m.Executable {
			continue
		}
		for _, offset := range offsets {
			address, inside := m.AddressOf(offset)
			if !inside {
				continue
			}
			switch patched, readable := f.patched(memory, address, offset); {
			case patched:
				placement.Present = append(placement.Present, offset)
			case readable:
				placement.Missing = append(placement.Missing, offset)
			}
		}
	}
	slices.Sort(placement.Present)
	slices.Sort(placement.Missing)
	return placement
}
