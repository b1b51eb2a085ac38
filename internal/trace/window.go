package trace

// Window is the time that a Trace covers, and how it came to end.
type Window struct {
	Start, End  int64
	Interrupted bool // by Ctrl-C
	Truncated   bool // by the memory limit
	// Imported marks a trace read from text, which names only the probes that
	// fired: a name that it lacks may have been armed all the same.
	Imported bool
	Origin   Origin
	Usage    Usage
}

// Extent returns the time that it covers.
func (w Window) Extent() Interval { return Interval{w.Start, w.End} }

// Origin is where and when a trace was recorded. What is not known is empty.
type Origin struct {
	Host   string
	Kernel string // its release, as `uname -r` gives it
	Arch   string // as Go names it: "amd64" or "arm64"
	Engine string
	// Command is the program that was launched or attached to, with its arguments.
	Command string
	// Epoch is the time of day at which the events' clock read 0, in nanoseconds
	// since 1970.
	Epoch int64
}

// Gap is a time in which events may be missing. No span overlaps one.
type Gap struct {
	From, To int64
	// Lost is how many events are missing. It is 0 for a pause in recording.
	Lost uint64
	// AtLeast says that the true number is unknown, and may be higher.
	AtLeast bool
}
