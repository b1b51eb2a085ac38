package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"probesh/internal/binary/machine"
	"probesh/internal/binary/symbols"
)

func findingBuiltins() Group {
	file := Arg{"file", "a path, a library as the loader would find it (`libc`, `libssl.so.3`), or a program on `PATH`"}
	debug := Arg{"debug", "the file's debug file or package (.apk, .deb), or a folder that holds it"}
	return Group{Title: "Finding code", Types: []Type{symbolClass(), paramClass()}, Defs: []Def{{
		Name: "resolve", Fn: resolveFunction,
		Help: Help{
			Params: "file, name, debug=None, inlined=False, pid=None",
			Doc: "Returns the Symbol of one source function. No match is an error with the nearest names, " +
				"and several are an error that spells each so that it can be pasted back.",
			Args: []Arg{file, {
				"name", "`malloc`, a mangled name, `Page::updateRendering`, `Foo::bar(int)`, `main.(*Server).Run`, " +
					"a Rust path, `outer::inner`, `helper@util.c`, `open@VERS_1`, `util.c:42`, " +
					"a marker's `provider:name`, or `START..END` for a pair of those, as `arm(end=…)` makes",
			}, debug, {"inlined", "also probe the copies that the compiler inlined, which takes DWARF"}, pidArg},
			Example: `print(resolve("libc", "malloc"))`,
			Output:  "<Symbol malloc at libc.so.6+0x98930>",
		},
	}, {
		Name: "functions", Fn: listFunctions,
		Help: Help{
			Params: `file, pattern="*", debug=None, check=True, pid=None, inlined=False`,
			Doc: "Returns the Symbols whose mangled or demangled name matches a glob. " +
				"Aliases of one address count as one function.",
			Args: []Arg{file, {
				"pattern", "has `*`, `?` and `[a-z]`; if no whole name matches, outer scopes may be left out, " +
					"as in `Page::update*`",
			}, debug, {"check", "warn if nothing matches and the file is stripped"}, {
				"inlined", "add the functions that exist only inlined; with over 32 MB of DWARF, only if no other matches",
			}},
			Example: `print([f.name for f in functions("libc", "pthread_mutex_*lock")])`,
		},
	}, {
		Name: "at", Fn: symbolAt,
		Help: Help{
			Params:  "file, offset, pid=None",
			Doc:     "Returns a Symbol for a raw file offset. It must lie in executable code, and is probed exactly there.",
			Example: `print(at("libc", resolve("libc", "malloc").offset))`,
			Output:  "<Symbol malloc@0x98930 at libc.so.6+0x98930>",
		},
	}, {
		Name: "locate", Fn: locateFile,
		Help: Help{
			Params:  "file, pid=None",
			Doc:     "Returns the path that `resolve()` would take a library or program to mean, or `None` if there is none.",
			Example: `print(locate("libssl") or "not installed")`,
		},
	}, {
		Name: "usdt", Fn: staticMarker,
		Help: Help{
			Params: "file, marker, pid=None",
			Doc: "Returns a Symbol for a static marker. Its arguments are `arg0`, `arg1` and so on, " +
				"and arming it sets its semaphore.",
			Args:    []Arg{file, {"marker", "`provider:name`"}},
			Example: `print(usdt("/usr/bin/python3", "python:function__entry"))`,
		},
	}, markersDef(file), callSitesDef()}}
}

func resolveFunction(c *Call) (starlark.Value, error) {
	var file, name string
	var options symbols.ResolveOptions
	if err := c.unpackFile(&file, "name", &name, "debug??", &options.Debug, "inlined?", &options.Inlined); err != nil {
		return nil, err
	}
	return wrapSymbol(c.Library.Resolve(file, name, options))
}

func listFunctions(c *Call) (starlark.Value, error) {
	var file string
	var options symbols.ListOptions
	pattern, check := "*", true
	var pid int32
	err := c.Unpack("file", &file, "pattern??", &pattern, "debug??", &options.Debug, "check??", &check,
		"pid??", &pid, "inlined?", &options.Inlined)
	if err == nil {
		file, err = c.fileIn(pid, file)
	}
	if err != nil {
		return nil, err
	}
	options.Quiet = !check
	return wrapSymbols(c.Library.List(file, pattern, options))
}

func symbolAt(c *Call) (starlark.Value, error) {
	var file string
	var number starlark.Int
	if err := c.unpackFile(&file, "offset", &number); err != nil {
		return nil, err
	}
	offset, ok := number.Uint64()
	if !ok {
		return nil, fmt.Errorf("%s: %s is not a file offset; give one from 0 up, such as a Symbol's .offset", c.Name, number)
	}
	return wrapSymbol(c.Library.At(file, offset))
}

func staticMarker(c *Call) (starlark.Value, error) {
	var file, marker string
	if err := c.unpackFile(&file, "marker", &marker); err != nil {
		return nil, err
	}
	return wrapSymbol(c.Library.USDT(file, marker))
}

func wrapSymbol(s *symbols.Symbol, err error) (starlark.Value, error) {
	if err != nil {
		return nil, err
	}
	return symbolClass().New(s), nil
}

func wrapSymbols(found []*symbols.Symbol, err error) (starlark.Value, error) {
	return symbolClass().List(found), err
}

func locateFile(c *Call) (starlark.Value, error) {
	var file string
	if err := c.unpackFile(&file); err != nil {
		return nil, err
	}
	match, err := c.Library.Files().Find(file)
	if machine.IsUnreachable(err) { // otherwise the script asks whether, not why not
		return nil, err
	}
	return stringOrNone(match.FoundAt), nil
}
