package export

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// jsonEvent is a line of JSON Lines. Its keys are the attributes of an event.
type jsonEvent struct {
	Time           int64          `json:"time"`
	Name           string         `json:"name"`
	Kind           string         `json:"kind"`
	PID            *int32         `json:"pid"`
	TID            int32          `json:"tid"`
	Comm           string         `json:"comm"`
	CPU            *uint16        `json:"cpu"`
	Args           map[string]any `json:"args"`
	Retval         any            `json:"retval"`
	Duration       *int64         `json:"duration,omitempty"`
	Callee         string         `json:"callee,omitempty"`
	Goroutine      uint64         `json:"goroutine,omitempty"`
	Stack          []jsonFrame    `json:"stack,omitempty"`
	StackTruncated bool           `json:"stack_truncated,omitempty"`
}

type jsonFrame struct {
	Function string   `json:"function,omitempty"`
	File     string   `json:"file,omitempty"`
	Source   string   `json:"source,omitempty"`
	Offset   uint64   `json:"offset"`
	Address  uint64   `json:"address"`
	Inlined  []string `json:"inlined,omitempty"`
}

func writeJSONLines(w *bufio.Writer, t *trace.Trace) error {
	encoder := newEncoder(w)
	for s := range steps(t) {
		line := jsonEvent{
			Time: s.Time, Name: s.Probe.Name, Kind: s.Kind.String(), TID: s.Thread.TID, Comm: s.Thread.Comm,
			Args: jsonArgs(&s.Event, jsonValue), Retval: jsonValue(s.Retval),
			Callee: s.Callee, Goroutine: s.Thread.Goroutine,
		}
		if s.Thread.PID != trace.NoPID {
			line.PID = &s.Thread.PID
		}
		if s.CPU != trace.NoCPU {
			line.CPU = &s.CPU
		}
		if s.opens != nil {
			line.Duration = new(s.opens.Duration())
		}
		if s.Stack != nil {
			line.StackTruncated = s.Stack.Truncated
			for _, frame := range s.Stack.Frames {
				line.Stack = append(line.Stack, jsonFrame{
					frame.Function, frame.File, frame.OwnLine().Source, frame.Offset, frame.Address, frame.InlinedNames(),
				})
			}
		}
		if err := encoder.Encode(&line); err != nil {
			return err
		}
	}
	return nil
}

func newEncoder(w *bufio.Writer) *json.Encoder {
	encoder := json.NewEncoder(escaping{w})
	encoder.SetEscapeHTML(false) // C++ names are full of < and &
	return encoder
}

// escaping keeps JSON harmless in a terminal. An Encoder writes a whole value at a time.
type escaping struct{ out *bufio.Writer }

func (e escaping) Write(encoded []byte) (int, error) {
	_, err := e.out.WriteString(console.EscapeJSON(string(encoded)))
	return len(encoded), err
}

func jsonArgs(e *trace.Event, convert func(trace.Value) any) map[string]any {
	args := make(map[string]any, len(e.Args))
	for i, v := range e.Args {
		args[e.Labels()[i]] = convert(v)
	}
	return args
}

func jsonValue(v trace.Value) any {
	switch v.Kind() {
	case trace.None:
		return nil
	case trace.Int:
		return v.Int()
	case trace.Uint, trace.Pointer:
		return v.Uint()
	case trace.Bool:
		return v.Bool()
	case trace.Float:
		if f := v.Float(); !math.IsNaN(f) && !math.IsInf(f, 0) { // JSON has no such numbers
			return f
		}
	}
	return v.String()
}

// microseconds spells nanoseconds exactly, which a float would not.
func microseconds(nanoseconds int64) json.Number {
	sign, size := "", uint64(nanoseconds)
	if nanoseconds < 0 {
		sign, size = "-", -size
	}
	return json.Number(fmt.Sprintf("%s%d.%03d", sign, size/1000, size%1000))
}
