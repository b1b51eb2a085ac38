package procfs

// Life is closed when a process ends. Its descendants may live on.
type Life <-chan struct{}

// Done is closed when the process has ended.
func (l Life) Done() <-chan struct{} { return l }

// Running tells whether the process has yet to end.
func (l Life) Running() bool {
	select {
	case <-l:
		return false
	default:
		return true
	}
}
