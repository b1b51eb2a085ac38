package builtins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// Call is one call of a builtin or a method.
type Call struct {
	*Host
	Thread *starlark.Thread
	Name   string
	Args   starlark.Tuple
	Kwargs []starlark.Tuple

	ctx    context.Context
	params string
}

// Unpack reads the arguments, as starlark.UnpackArgs does. An error that
// has no next step of its own gets the signature as one.
func (c *Call) Unpack(pairs ...any) error {
	if err := checkRanges(c.Name, c.Args, c.Kwargs); err != nil {
		return err
	}
	// UnpackArgs keeps only the text of a target's error, so its type is noted on the way.
	advised := false
	for i, target := range pairs {
		if unpacker, ok := target.(starlark.Unpacker); ok {
			pairs[i] = unpackFunc(func(v starlark.Value) error {
				err := unpacker.Unpack(v)
				_, advised = errors.AsType[advisedError](err)
				return err
			})
		}
	}
	err := starlark.UnpackArgs(c.Name, c.Args, c.Kwargs, pairs...)
	if err == nil || advised {
		return err
	}
	wrong := wrongCallError{error: fmt.Errorf("%w\nusage: %s(%s)", err, c.Name, c.params)}
	for pair := range slices.Chunk(pairs, 2) {
		wrong.parameters = append(wrong.parameters, strings.TrimRight(pair[0].(string), "?"))
	}
	return wrong
}

// wrongCallError is a call that does not fit the parameters.
type wrongCallError struct {
	error
	// parameters are those that the code takes, which a test compares with its help.
	parameters []string
}

func (e wrongCallError) Unwrap() error { return e.error }

// advisedError is the error of an Unpack target that gives the next step itself.
type advisedError struct{ error }

func advisef(format string, args ...any) error { return advisedError{fmt.Errorf(format, args...)} }

// Context is cancelled when the script is to stop: by Ctrl-C, a fatal signal
// or a closed output. Whatever the builtin then returns, the script stops.
func (c *Call) Context() context.Context { return c.ctx }

// Wait starts a wait that takes Ctrl-C for itself: until end is called, Ctrl-C
// cancels only ctx, and the script goes on. end reports whether that happened,
// and may be called again. Results printed so far are flushed, once the wait has
// begun: whoever sees them can count on Ctrl-C ending only the wait.
func (c *Call) Wait() (ctx context.Context, end func() (interrupted bool)) {
	defer c.Console.Flush()
	return c.Interrupts.Claim(c.ctx)
}

// Function is a builtin or a bound method, with its help.
type Function struct {
	name string
	help Help
	fn   func(*Call) (starlark.Value, error)
}

var _ starlark.Callable = (*Function)(nil)

// Name implements starlark.Callable.
func (f *Function) Name() string { return f.name }

func (f *Function) String() string { return fmt.Sprintf("<built-in function %s>", f.name) }

// Type implements starlark.Value.
func (f *Function) Type() string { return "builtin_function_or_method" }

// Freeze implements starlark.Value.
func (f *Function) Freeze() {}

// Truth implements starlark.Value.
func (f *Function) Truth() starlark.Bool { return true }

// Hash implements starlark.Value.
func (f *Function) Hash() (uint32, error) { return starlark.String(f.name).Hash() }

// CallInternal implements starlark.Callable.
func (f *Function) CallInternal(
	thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple,
) (starlark.Value, error) {
	state := thread.Local(threadStateKey).(threadState)
	return f.fn(&Call{
		Host: state.host, Thread: thread, Name: f.name, Args: args, Kwargs: kwargs,
		ctx: state.ctx, params: f.help.Params,
	})
}
