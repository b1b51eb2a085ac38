package builtins

import (
	"go.starlark.net/starlark"

	"probesh/internal/session/heapwatch"
)

func armAllocatorsDef() Def {
	return Def{Name: "arm_allocators", Fn: armAllocators, Help: Help{
		Params: "command=[], files=[], prefixes=[], debug=None, ret=True, everywhere=False",
		Doc: "Arms the memory allocators of a workload, and `mmap`, for `Trace.unfreed()`. " +
			"It looks in the processes that are traced already, and in what the command names or needs. " +
			"The result has `.probes`, and `.missed()`, which after the run lists the allocators that were not armed.",
		Args: []Arg{
			{"command", "what is about to be launched"},
			{"files", "more programs or libraries that have an allocator"},
			{"prefixes", "more beginnings of an allocator's names, as `pool_` for `pool_malloc` and `pool_free`"},
			{"debug", "a debug file or package, or a folder of them"},
			{"ret", "`\"kernel\"` asks for the kernel's return probe, as in `arm()`"},
			{"everywhere", "as in `arm()`"},
		},
		Example: "disarm()\nallocators = arm_allocators([\"ls\"])",
	}}
}

func armAllocators(c *Call) (starlark.Value, error) {
	var options heapwatch.Options
	if err := c.Unpack("command??", intoArgv(&options.Command), "files??", intoStrings(&options.Files),
		"prefixes??", intoStrings(&options.Prefixes), "debug??", &options.Debug,
		"ret??", intoReturn(&options.Arm.Options), "everywhere??", &options.Arm.Everywhere); err != nil {
		return nil, err
	}
	watch, err := heapwatch.Arm(c.Context(), c.Session, options)
	if err != nil {
		return nil, err
	}
	missed := func(c *Call) (starlark.Value, error) { return stringList(watch.Missed()), c.Unpack() }
	return newStruct(starlark.StringDict{
		"probes": listOf(watch.Probes, c.newProbe), "missed": &Function{name: "missed", fn: missed},
	}), nil
}
