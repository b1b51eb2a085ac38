// Package interp runs probesh's dialect of Starlark: scripts, the modules that
// they load, and code typed at the prompt. It also explains their errors.
package interp

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"probesh/builtins"
	"probesh/internal/base/memory"
	"probesh/scripts"
)

// Interpreter runs code against one set of builtins. It is not safe for
// concurrent use.
type Interpreter struct {
	host        *builtins.Host
	predeclared starlark.StringDict
	memoryLimit int64

	sources map[string]scripts.Source // by name, for load() and for errors
	modules map[string]module         // by identity
	running []scripts.Source          // the script, then each module that is loading
}

// module is a file that has been loaded. Its values are not frozen, as they
// are in Bazel: there is one thread, and a module may want a cache.
type module struct {
	text    string
	globals starlark.StringDict
}

// New returns an interpreter whose builtins act on host.
func New(host *builtins.Host) *Interpreter {
	predeclared := builtins.Predeclared(host)
	predeclared[repeatsName] = starlark.NewBuiltin("*", checkRepeats)
	return &Interpreter{
		host:        host,
		predeclared: predeclared,
		memoryLimit: memory.Budget(),
		sources:     map[string]scripts.Source{},
		modules:     map[string]module{},
	}
}

// Run runs a script to its end. If ctx is cancelled, it returns the cause.
func (in *Interpreter) Run(ctx context.Context, source scripts.Source) error {
	return in.guard(ctx, in.predeclared.Keys, func(thread *starlark.Thread) error {
		_, err := in.runFile(thread, source)
		return err
	})
}

// guard calls run on a new thread, and turns its failure into an *Error.
// names lists the globals that a misspelt one may have been meant for.
func (in *Interpreter) guard(ctx context.Context, names func() []string, run func(*starlark.Thread) error) (err error) {
	defer func() {
		// Even after a bug of ours, the probes must be removed.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("internal error: %v; please report it, with these lines\n%s", problem, debug.Stack())
		}
	}()
	ctx, done := in.withinMemory(ctx)
	defer done()
	thread := in.host.NewThread(ctx)
	thread.Load = in.load
	err = run(thread)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return in.explain(err, names())
	}
	return nil
}

// enter notes that source is running, until the function it returns is called.
func (in *Interpreter) enter(source scripts.Source) (leave func()) {
	in.sources[source.Name] = source
	in.running = append(in.running, source)
	return func() { in.running = in.running[:len(in.running)-1] }
}

func (in *Interpreter) runFile(thread *starlark.Thread, source scripts.Source) (starlark.StringDict, error) {
	defer in.enter(source)()
	file, err := parse(scripts.Dialect(), source.Name, source.Text)
	if err != nil {
		return nil, err
	}
	program, err := starlark.FileProgram(file, in.predeclared.Has)
	if err != nil {
		return nil, err
	}
	return program.Init(thread, in.predeclared)
}

// load runs a module once; or again if its text has changed, as it may between
// two loads at the prompt.
func (in *Interpreter) load(thread *starlark.Thread, name string) (starlark.StringDict, error) {
	source, err := scripts.Load(in.running[len(in.running)-1], name)
	if err != nil {
		return nil, err
	}
	identity := source.Identity()
	if loaded, ok := in.modules[identity]; ok && loaded.text == source.Text {
		return loaded.globals, nil
	}
	if start := slices.IndexFunc(in.running, func(s scripts.Source) bool { return s.Identity() == identity }); start >= 0 {
		var cycle []string
		for _, s := range in.running[start:] {
			cycle = append(cycle, s.Name)
		}
		return nil, fmt.Errorf("the loads form a cycle: %s -> %s; move what they share to another module",
			strings.Join(cycle, " -> "), source.Name)
	}
	globals, err := in.runFile(thread, source)
	if err != nil {
		return nil, err
	}
	in.modules[identity] = module{source.Text, globals}
	return globals, nil
}
