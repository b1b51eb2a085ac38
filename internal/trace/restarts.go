package trace

// Restart is a moment from which a pid that has events stands for other memory.
type Restart struct {
	Time int64
	PID  int32
	// Exec says that the process began another program. Otherwise it has ended, and a new one has its pid.
	Exec bool
}

// AddRestart notes one, in time order.
func (b *Builder) AddRestart(r Restart) { b.store.restarts = append(b.store.restarts, r) }

// Restarts lists them for the whole recording, earliest first.
func (t *Trace) Restarts() []Restart { return t.store.restarts }
