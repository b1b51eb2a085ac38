package recipe

import "encoding/binary"

// Tally is how the counted hits of one probe have ended.
type Tally struct {
	// Strangers were by processes that are not traced, and Filtered failed the filter.
	Strangers, Filtered, Passed uint64
}

// Tallies has the Tally of each of a set's probes in turn, as varints. For thousands of
// probes, that is ten times as quick to send as JSON.
type Tallies []byte

// Append adds the next probe's.
func (all Tallies) Append(t Tally) Tallies {
	for _, n := range [...]uint64{t.Strangers, t.Filtered, t.Passed} {
		all = binary.AppendUvarint(all, n)
	}
	return all
}

// Cut returns the first tally and the rest. What is missing reads as 0.
func (all Tallies) Cut() (t Tally, rest Tallies) {
	for _, n := range [...]*uint64{&t.Strangers, &t.Filtered, &t.Passed} {
		value, size := binary.Uvarint(all)
		*n, all = value, all[max(0, size):]
	}
	return t, all
}
