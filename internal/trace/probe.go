package trace

// Probe describes a source of events. Several may share a name, as when a name
// is armed again with other arguments; queries treat those as one.
type Probe struct {
	Name string
	// Labels name the arguments of its events, in order.
	Labels []string
	// RetLabels name the values that are read as a call returns, in order.
	RetLabels []string
	// Enums holds, by label, the names of the numbers that have them. The return
	// value's are under RetvalLabel. They are for display: a value stays a number.
	Enums     map[string]Enum
	Returns   bool
	HasRetval bool
	Control   bool
	// OneReturn says that a frame returns once, however many calls have entered it by tail
	// jumps. Under a kernel return probe it returns for each of them.
	OneReturn bool
	// CountOnly says that its calls are counted, and leave no events.
	CountOnly bool
	// Over, unless it is 0, is the least duration of a call that leaves events. TypicalEvery,
	// unless it is 0, is the time between two calls that leave them however fast they are.
	Over, TypicalEvery int64
	// Dropped is zero unless it was disarmed, at some moment of this time, to keep within the budget.
	Dropped Interval
	// Unlisted leaves it out of Names while it has no events.
	Unlisted bool
	// File, BuildID, Function and Offset say where it was, if that is known.
	File     string
	BuildID  string
	Function string
	Offset   uint64
	// Source is its place in the source, as "file:line", if that is known.
	Source string
	// Callee is the function that a call site calls, if that is known beforehand.
	Callee string
	// Caller is the function that holds a call site.
	Caller Caller
	// Indirect marks a call through a pointer. Each of its entries records where
	// it went; see Record.Values.
	Indirect bool
	// Ends has the offsets at which a pair's spans end, or the one at which a call
	// site's callee comes back.
	Ends []uint64
	// Overhead and PerCall are the Costs that were saved with it. A probe of this run
	// has a Gauge instead.
	Overhead, PerCall int64
	Gauge             *Gauge `json:"-"`
}

// Caller is a function, or a pair of places, in the file of one of its call sites.
type Caller struct {
	Name, Source string
	Offset       uint64
}

// RetvalLabel stands for the return value among labels.
const RetvalLabel = "$ret"

// Enum names numbers. An unsigned number is keyed by the int64 with its bits.
type Enum map[int64]string

// EnumName returns the name that a labelled value has in the source, if any.
func (p *Probe) EnumName(label string, v Value) (string, bool) {
	if v.kind != Int && v.kind != Uint {
		return "", false
	}
	name, named := p.Enums[label][v.Int()]
	return name, named
}
