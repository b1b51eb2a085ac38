package census

import (
	"cmp"
	"slices"

	"probesh/internal/kernel/procfs"
)

// Image is one run of one program: a process from its fork or exec to its next
// exec or its exit.
type Image struct {
	PID  int32
	Comm string
	// Launch is the pid of the launched or attached process that it descends
	// from, or 0 if it is not traced.
	Launch int32
	// Complete says that Mappings lacks none of its code.
	Complete bool
	// Launched says that it is the very program that a launch began.
	Launched bool
	// Serial tells it from every other image, also of the same pid.
	Serial uint32
	// LeaderLeft is when the thread that led a traced process exited before the others, or 0.
	// That includes the exec of another thread, in this image or an earlier one.
	LeaderLeft int64
	// Ended is 0 while it lives.
	Ended int64
	// Mappings are oldest first. Unmapping is not seen, so a later one may lie
	// over an earlier. Elements never change, so that copies can share them.
	Mappings []Mapping

	// heap and stack are as they last grew, if that was seen.
	heap, stack procfs.Mapping

	threads  map[int32]struct{}
	distinct bool
}

// Mapping is a mapping, with the time that it was made: 0 if that was not seen.
type Mapping struct {
	procfs.Mapping
	Time int64
}

// Traced says whether it was launched or attached, or descends from one that was.
func (i *Image) Traced() bool { return i.Launch != 0 }

// CodeAt finds the mapping of a file that holds the code at an address.
func (i *Image) CodeAt(address uint64) (*Mapping, bool) {
	for n := len(i.Mappings) - 1; n >= 0; n-- {
		if m := &i.Mappings[n]; m.Executable && m.Start <= address && address < m.End {
			return m, true
		}
	}
	return nil, false
}

const maxMappings = 8192

// IsLasting reports whether an address is known to be in the heap, the first thread's stack or
// a file's data. Unmapping is not seen, and other memory comes and goes.
func (i *Image) IsLasting(address uint64) bool {
	holds := func(m *procfs.Mapping) bool { return m.Writable && m.Start <= address && address < m.End }
	return holds(&i.heap) || holds(&i.stack) ||
		slices.ContainsFunc(i.Mappings, func(m Mapping) bool { return holds(&m.Mapping) })
}

func (i *Image) add(m Mapping) {
	switch m.Path {
	case procfs.Heap:
		i.heap = m.Mapping
		return
	case procfs.Stack:
		i.stack = m.Mapping
		return
	}
	isSame := func(old Mapping) bool { return old.Start == m.Start && old.Mapping == m.Mapping }
	again := slices.IndexFunc(i.Mappings, isSame)
	switch {
	case again >= 0 && m.Time == 0:
		return
	case again >= 0:
		i.Mappings = slices.Concat(i.Mappings[:again], i.Mappings[again+1:])
	case len(i.Mappings) == maxMappings && !m.Executable:
		return
	case len(i.Mappings) == maxMappings:
		i.Mappings, i.Complete = i.Mappings[1:], false
	}
	i.Mappings = append(i.Mappings, m)
}

func (i *Image) inherit(parent *Image) {
	i.Launch, i.Complete, i.Mappings = parent.Launch, parent.Complete, slices.Clip(parent.Mappings)
	i.heap, i.stack = parent.heap, parent.stack
}

// signature is the same for images that are the same as evidence.
func (i *Image) signature() uint64 {
	const prime = 0x100000001b3
	hash := uint64(i.Launch)
	mix := func(n uint64) { hash = (hash ^ n ^ hash>>29) * prime }
	if i.distinct {
		mix(uint64(i.PID))
	}
	if i.PID == i.Launch && (i.Launched || i.LeaderLeft != 0) {
		mix(uint64(i.Serial))
	}
	for _, c := range []byte(i.Comm) {
		mix(uint64(c))
	}
	for _, m := range i.Mappings {
		mix(m.File.Inode)
		mix(m.File.Device)
		mix(m.Offset)
		for _, flag := range [...]bool{m.Executable, m.Writable, m.Shared, i.Complete} {
			mix(0)
			if flag {
				mix(1)
			}
		}
	}
	return hash
}

// sortImages puts the living first, then the order in which they began.
func sortImages(images []Image) {
	slices.SortFunc(images, func(a, b Image) int {
		livingFirst := cmp.Compare(min(a.Ended, 1), min(b.Ended, 1))
		return cmp.Or(livingFirst, cmp.Compare(a.PID, b.PID), cmp.Compare(b.Ended, a.Ended))
	})
}
