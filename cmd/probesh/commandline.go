package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/term"

	"probesh/builtins"
	"probesh/internal/engine"
	"probesh/internal/session"
	"probesh/internal/ui/console"
	"probesh/internal/ui/flags"
	"probesh/scripts"
)

// version is set by the linker in a release.
var version string

func versionName() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return version
}

const (
	codeFlag        = "code"
	hostFlag        = "host"
	interactiveFlag = "interactive"
	versionFlag     = "version"
	engineFlag      = "engine"
	noChildrenFlag  = "no-children"
	scriptWords     = "script"
)

func commandLine() flags.Spec {
	return flags.Spec{
		Command: "probesh",
		Purpose: "A scriptable shell for tracing programs with uprobes.",
		Description: "With no arguments, probesh opens a prompt, or runs its standard input if that is not a terminal. " +
			"FILE is a Starlark script, and has a / or ends in .star. NAME is one of the scripts below, " +
			"or one in a folder of $PROBESH_PATH; each has its own --help.",
		Usage: []string{"[FLAGS]", "[FLAGS] NAME [ARG...]", "[FLAGS] FILE [ARG...]", "[FLAGS] -c CODE [ARG...]"},
		Params: append([]flags.Param{
			{Kind: flags.Flag, Type: flags.String, Name: codeFlag, Short: "c", Final: true, Help: "run CODE"},
			{Kind: flags.Flag, Type: flags.Bool, Name: interactiveFlag, Short: "i",
				Help: "after the script, open the prompt on its variables and probes"},
			{
				Kind: flags.Flag, Type: flags.String, Name: hostFlag,
				Help: "trace [USER@]HOST through ssh; the default is $" + hostVariable,
			},
			{Kind: flags.Flag, Type: flags.Bool, Name: versionFlag, Help: "print the version"},
			{
				Kind: flags.Flag, Type: flags.String, Name: engineFlag, Choices: []string{"auto", "bpf", "ftrace"},
				Help: "how to record; $PROBESH_ENGINE gives the default",
			},
			{Kind: flags.Flag, Type: flags.Bool, Name: noChildrenFlag, Help: "do not trace the children of a traced process"},
			{Kind: flags.Rest, Type: flags.String, Name: scriptWords},
		}, flags.Common()...),
		Examples: []string{
			"probesh latency libc malloc -- du -sh /usr/share",
			"probesh count libc 'str*' --pid 1234 --seconds 5",
			"probesh --host user@phone wkphase --debug ~/packages --url https://example.org",
			`probesh -c 'print(hex(resolve("libc", "malloc").offset))'`,
		},
	}
}

// request is what the command line asks for.
type request struct {
	source *scripts.Source // to run first; nil for only the prompt
	script builtins.Script
	prompt bool
	// hasHostFlag says that the device was asked for, and is not just a default.
	hasHostFlag bool
	// engine and alone are where the session's settings begin.
	engine engine.Name
	alone  bool
}

func (r *request) configure(limits *session.Limits) { limits.Engine, limits.Alone = r.engine, r.alone }

// parseCommandLine answers --help and --version itself, and then returns an
// ExitError.
func parseCommandLine(args []string, c *console.Console) (request, error) {
	spec := commandLine()
	values, err := spec.Parse(args)
	switch {
	case err != nil:
		return request{}, err
	case values.Has(flags.HelpFlag):
		for _, script := range scripts.Commands() {
			spec.Scripts = append(spec.Scripts, flags.Script{Name: script.Command(), Purpose: script.Purpose()})
		}
		return request{}, cmp.Or[error](spec.PrintHelp(c.Out, values), builtins.ExitError{})
	case values.Has(versionFlag):
		c.Out.Printf("probesh %s %s/%s\n", versionName(), runtime.GOOS, runtime.GOARCH)
		return request{}, builtins.ExitError{}
	}
	c.SetVerbose(values.Has(flags.VerboseFlag))
	r, err := chooseScript(values)
	r.hasHostFlag = values.Has(hostFlag)
	r.engine, r.alone = engine.Name(os.Getenv("PROBESH_ENGINE")), values.Has(noChildrenFlag)
	if values.Has(engineFlag) {
		r.engine = engine.Name(values[engineFlag][0])
	} else if wrong := (engine.Settings{Engine: r.engine}).Check(); wrong != nil {
		return r, fmt.Errorf("$PROBESH_ENGINE: %w", wrong)
	}
	if values.Has(flags.JSONFlag) { // It is the script that acts on it.
		r.script.Argv = append([]string{"--" + flags.JSONFlag}, r.script.Argv...)
	}
	return r, err
}

func chooseScript(values flags.Values) (request, error) {
	words := values[scriptWords]
	r := request{script: builtins.Script{Command: "probesh", Argv: words}, prompt: values.Has(interactiveFlag)}
	var source scripts.Source
	var err error
	switch {
	case values.Has(codeFlag):
		source = scripts.Source{Name: "<code>", Text: values[codeFlag][0]}
	case len(words) > 0:
		source, r.script.Command, err = openScript(words[0])
		r.script.Argv = words[1:]
	case r.prompt || term.IsTerminal(int(os.Stdin.Fd())):
		r.prompt = true
		return r, nil
	default:
		source, r.script.Command, err = openScript("-")
	}
	r.source, r.script.Doc = &source, source.Doc()
	return r, err
}

// openScript returns the script that a word names, and the command that runs it.
func openScript(word string) (source scripts.Source, command string, err error) {
	command = "probesh " + word
	switch {
	case word == "-":
		source, err = scripts.ReadFrom("<stdin>", os.Stdin)
	case strings.Contains(word, "/") || strings.HasSuffix(word, scripts.Extension):
		source, err = scripts.Read(word)
	default:
		source, err = scripts.Find(word)
	}
	if errors.Is(err, scripts.ErrNotFound) {
		problem := err.Error()
		if info, statErr := os.Stat(word); statErr == nil && !info.IsDir() {
			problem = fmt.Sprintf("%v named %q; to run the file of that name, write ./%s", scripts.ErrNotFound, word, word)
		}
		err = &flags.UsageError{Spec: flags.Spec{Command: "probesh"}, Problem: problem}
	}
	return source, command, err
}
