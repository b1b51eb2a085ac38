package collect

// Notice is something that the user is told of once in a session.
type Notice uint8

// The notices.
const (
	// CutStack says that a stack went on beyond the copy that was made of it.
	CutStack Notice = iota
	// UnnumberedThread says that an event came from a thread whose id could not be had.
	UnnumberedThread
	// SharedStack says that slow calls may have no span, because fibers take turns on one stack.
	SharedStack
	noticeCount
)

// Notice puts a notice into the window, unless an earlier one has had it.
func (in *Intake) Notice(n Notice) {
	if !in.noticed[n] {
		in.noticed[n], in.notices = true, append(in.notices, n)
	}
}
