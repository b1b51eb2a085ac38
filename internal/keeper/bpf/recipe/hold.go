package recipe

import "errors"

// Hold is a site's part in recording only slow calls. An entry's record is held in the kernel,
// and is sent just before that of its return, if that comes late enough.
type Hold struct {
	Step HoldStep
	// Over is the least duration of a slow call. TypicalEvery, unless it is 0, is the time
	// between two calls that are sent however fast they are.
	Over, TypicalEvery int64
	// Room is the size of the largest entry. All of a probe's sites have the same, and the same Over.
	Room int
	// ProbeBase plus a site's Probe is a number that only that probe's sites have, in any set.
	ProbeBase int
	// OnlyHeld says that a return means nothing unless an entry is held for it.
	OnlyHeld bool `json:",omitempty"`
}

// HoldStep is what a site does with the entry that is held for its frame.
type HoldStep uint8

// The steps of a Hold.
const (
	NoHold    HoldStep = iota
	HoldEntry          // send it as Abandoned, and hold the site's own record
	HoldJudge          // send it and the site's own record, or neither
	HoldDrop           // let it go, and send nothing
)

// The record of a HoldEntry site has these after its header: its size in 4 bytes, and two flags of a byte each.
const (
	HeldSizeAt = HeaderSize
	// AbandonedAt says that another call has entered its frame.
	AbandonedAt = HeldSizeAt + 4
	// TypicalAt says that it is sent however fast it is.
	TypicalAt = HeldSizeAt + 5
)

// MaxHoldRoom is the largest Room. Each call copies that much.
const MaxHoldRoom = 32 << 10

func (h Hold) validate() error {
	if h.Step > HoldDrop || h.Step != NoHold && (h.Room < HeaderSize+WordSize || h.Room > MaxHoldRoom) {
		return errors.New("a site cannot hold its records in that way")
	}
	return nil
}
