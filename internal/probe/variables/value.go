package variables

import (
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// Value is how one expression is recorded.
type Value struct {
	probe.Fetch
	// Helpers and Steps are as in probe.Finish. In the steps, position 0 is the
	// value itself, and the helpers follow.
	Helpers []probe.Fetch
	Steps   []probe.Step
	// Enum names the numbers of an enumeration.
	Enum map[int64]string
	// TypeNames names the types that a Go interface may hold.
	TypeNames map[uint32]string
}

// Fetch returns how an expression is read in this scope.
func (s *Scope) Fetch(request fetch.Request) (Value, error) { return s.read(request, false) }

// FetchAtReturn returns how an expression is read as the call returns. A parameter
// has the value that it has in this scope, and is added to Saves.
func (s *Scope) FetchAtReturn(request fetch.Request) (Value, error) { return s.read(request, true) }

func (s *Scope) read(request fetch.Request, atReturn bool) (Value, error) {
	s.value, s.atReturn = Value{}, atReturn
	main, err := s.record(request)
	if err != nil {
		return Value{}, err
	}
	s.value.Fetch = main
	return s.value, nil
}

// addStep has the shell change the value at a position, with the help of some others.
func (s *Scope) addStep(op probe.StepOp, at int, helpers ...probe.Fetch) {
	step := probe.Step{Op: op, At: at}
	if len(helpers) > 0 {
		step.Helpers = 1 + len(s.value.Helpers)
	}
	s.value.Steps, s.value.Helpers = append(s.value.Steps, step), append(s.value.Helpers, helpers...)
}

// save has the entry keep a number, and returns what reads it at the return.
func (s *Scope) save(number probe.Fetch) fetch.Operand {
	for slot, saved := range s.Saves {
		if saved.Type == number.Type && saved.Value.Equal(number.Value) {
			return fetch.Saved(slot)
		}
	}
	s.Saves = append(s.Saves, number)
	return fetch.Saved(len(s.Saves) - 1)
}

// asAtEntry makes a parameter keep its value until the return, if that is when it is read.
func (s *Scope) asAtEntry(o object, err error) (object, error) {
	if s.atReturn {
		o.save = s.save
	}
	return o, err
}

func constantFetch(n int64) probe.Fetch {
	return probe.Fetch{Value: probe.Constant(n), Type: fetch.Word}
}
