"""What the general tools share: their flags, running the workload, and their reports."""

LIMITS = [
    flag("buffer-kb", "the size of the kernel's buffer for each CPU", type = "int", metavar = "KB"),
    flag("memory-mb", "stop recording when the trace takes this much", type = "float", metavar = "MB"),
]

ENGINE = flag("engine", "how to record; $PROBESH_ENGINE gives the default", choices = ["auto", "bpf", "ftrace"])

KERNEL_RETURNS = flag("kernel-returns", "wait for the return of a tail jump, even where that might harm the program")

EXPORT = flag("export", "write a page to look at (.html), or any format of `probesh report --export`",
              type = "output", metavar = "FILE", repeated = True, field = "exports")

TRACING = [
    flag("pid", "trace this running process, by pid or name, and take FILE as it sees it",
         type = "process", metavar = "PID"),
    flag("all", "trace every process"),
    flag("no-children", "leave out the children of the launched or attached process"),
    flag("seconds", "stop after S seconds", type = "seconds", metavar = "S"),
    flag("debug", "the debug file or package, or a folder that holds it", type = "path", metavar = "FILE"),
    flag("inlined", "count inlined copies too"),
    KERNEL_RETURNS,
    flag("save", "keep the recording, for `probesh report`", type = "output", metavar = "FILE"),
    EXPORT,
    ENGINE,
    LIMITS,
    trailing("command", "the program to launch and trace"),
]

def prepare(args):
    """Checks what is to be traced, and sets the limits."""
    if not args.command and args.pid == None and not args.all:
        usage_error("say what to trace: -- COMMAND, --pid PID or --all")
    if args.pid != None and (args.command or args.all):
        usage_error("--pid traces that process alone; leave out --all and the command")
    check_exports(args)
    configure(buffer_kb = args.buffer_kb, memory_mb = args.memory_mb, engine = getattr(args, "engine", None))
    if getattr(args, "no_children", False):
        configure(children = False)

def exports(args):
    return getattr(args, "exports", [])  # a script may bring flags of its own in place of TRACING

def check_exports(args):
    """Refuses a name that tells no format, before the run that would be lost."""
    for path in exports(args):
        if catch(export_format, path).error:
            usage_error("--export: " + catch(export_format, path).error)

def needs_events(args):
    """Returns whether the whole recording must be kept until the end."""
    return bool(args.save or exports(args))

def returns(args, wanted = True):
    """Returns the ret= of arm()."""
    return "kernel" if wanted and args.kernel_returns else bool(wanted)

def file_of(args):
    """Returns the file to look in: with --pid, the one that the process has."""
    pid = getattr(args, "pid", None)
    return args.file if pid == None else locate(args.file, pid = pid) or args.file

def find(args, name):
    """Returns the Symbol of one function, of a marker's provider:name, or of a pair START..END."""
    return resolve(file_of(args), name, debug = args.debug, inlined = args.inlined)

def no_match(args, pattern):
    """Fails for a glob. resolve() knows why a name is missing: a typing slip, an import, a stripped file."""
    name = max(re.split(r"[*?]", pattern), key = len) or "main"
    why = catch(resolve, file_of(args), name, debug = args.debug).error
    fail("no function in %s matches %s" % (args.file, pattern) + ("\n" + why if why else ""))

def find_all(args, patterns):
    """Returns the Symbols that some names or globs match, each once."""
    file, symbols = file_of(args), set()
    for pattern in patterns:
        if ".." in pattern and "..." not in pattern and "*" not in pattern:
            symbols.add(find(args, pattern))
            continue
        matches = ":" in pattern and catch(markers, file, pattern).value
        matches = matches or functions(file, pattern, debug = args.debug, check = False)
        if not matches and "*" in pattern and catch(find, args, pattern).error:
            no_match(args, pattern)

        # With no match, resolve() gives the nearest names, or finds inlined copies.
        matches = matches or [find(args, pattern)]
        symbols.update([find(args, s.spelling) for s in matches] if args.inlined else matches)
    return list(symbols)

def find_timed(args, names):
    """Returns the Symbols that are named, by name, and a list of the others that globs find.

    One that is named must be timed. Of the others, some may not allow it.
    """
    globs = [name for name in names if "*" in name and catch(find, args, name).error]
    named = {name: find(args, name) for name in names if name not in globs}
    return named, list(set(find_all(args, globs)) - set(named.values()))

def start(args):
    """Starts the workload, once the probes are armed. With only --all, it returns None."""
    if args.command:
        return launch(args.command, stdout = "/dev/stderr" if args.json else None)
    return attach(args.pid) if args.pid != None else None

# The traces whose silent probes record() has warned of.
_warned = set()

def record(args, report, findings = {}, check = True):
    """Traces the workload to its end, then calls report(trace), even after a failure."""
    process = start(args)
    forever = None if process else float("inf")
    seconds = forever if args.seconds == None else args.seconds
    read = catch(read_trace, until = process, seconds = seconds, check = check)
    if check and not read.error:
        _warned.add(read.value)
    trace = read_trace(check = False) if read.error else read.value
    report(trace)
    finish(args, process, trace, findings)
    if read.error:
        fail(read.error)

def finish(args, process, trace, findings = {}):
    if process and process.exit_code and not trace.interrupted:
        failure = "%s exited with status %d" % (args.command[0], process.exit_code)
        warn(failure)
        findings = findings | {"warnings": findings.get("warnings", []) + [failure]}
    write_outputs(args, trace, findings)

def write_outputs(args, trace, findings = {}):
    """Does --save and --export. findings are further arguments of Trace.export(), which report() may fill in."""
    if args.save:
        trace.save(args.save)
    for path in exports(args):
        trace.export(path, **findings)

FIGURES = ["p50", "p90", "p99", "max", "total"]

def figures(trace, name, timing):
    """Returns FIGURES from the stats() of a probe's durations. In the total, recursion counts once."""
    return {figure: getattr(timing, figure) for figure in FIGURES} | {"total": min(timing.total, trace.total(name))}

def timing_records(trace, timings):
    """Returns the JSON rows for a dict from name to the stats() of its durations."""
    return [
        {"name": name, "calls": trace.count(name), "timed": s.n, "verdict": trace.verdict(name)} |
        {figure + "_ns": value for figure, value in figures(trace, name, s).items()} |
        {"overhead_ns": trace.overhead(name)}
        for name, s in timings.items()
    ]

def timing_cells(trace, name, timing):
    """Returns a table's cells for the calls and FIGURES."""
    times = figures(trace, name, timing).values()
    return [trace.count(name)] + [format_duration(ns) if timing.n else None for ns in times]

def print_timings(trace, timings, title):
    rows = [[name] + timing_cells(trace, name, timing) for name, timing in timings.items()]
    table(rows, header = [title, "calls"] + FIGURES, align = "<>>>>>>")

def print_json(trace, rows):
    print(json.encode({
        "functions": rows,
        "duration_ns": trace.duration,
        "lost": trace.lost,
        "interrupted": trace.interrupted,
    }))

def print_silent(trace, names):
    """Shows the verdict on each function without calls; only their numbers, if they are many."""
    if trace in _warned and stdout_is_stderr():
        return
    by_code = {}
    for name in names:
        by_code.setdefault(trace.verdict(name).code, []).append(name)
    for code, silent in by_code.items():
        listed = ", ".join(silent) if len(silent) <= 10 else "%d functions" % len(silent)
        print("0 calls, %s: %s" % (code, escape(listed)))
