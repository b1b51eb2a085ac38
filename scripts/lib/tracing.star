"""What the tools that trace share: their flags, and the way from a workload or a recording to an answer."""

LIMITS = [
    flag("buffer-kb", "the size of the kernel's buffer for each CPU", type = "int", metavar = "KB"),
    flag("memory-mb", "stop recording when the trace takes this much", type = "float", metavar = "MB"),
]

ENGINE = flag("engine", "how to record; $PROBESH_ENGINE gives the default", choices = ["auto", "bpf", "ftrace"])

KERNEL_RETURNS = flag("kernel-returns", "put the kernel's return probe on tail jumps, which can kill the program")

BUDGET = flag("budget", "what the probes and samples that the tool chooses may add to the CPU time: 10, or none",
              metavar = "PERCENT")

JIT = flag("jit", "ask JavaScriptCore, node and Python in the launched program to name their generated code")

EXPORT = flag("export", "write a page to look at (.html), or any format of `probesh report --export`",
              type = "output", metavar = "FILE", repeated = True, field = "exports")

PID = flag("pid", "trace this running process, by pid or name, and take FILE as it sees it",
           type = "process", metavar = "PID")

TRACING = [
    PID,
    flag("all", "trace every process"),
    flag("no-children", "leave out the children of the launched or attached process"),
    flag("seconds", "stop after S seconds", type = "seconds", metavar = "S"),
    flag("debug", "the debug file or package, or a folder that holds it", type = "path", metavar = "FILE"),
    flag("inlined", "count inlined copies too"),
    KERNEL_RETURNS,
    BUDGET,
    JIT,
    flag("save", "keep the recording, which the tool then takes in place of FILE", type = "output", metavar = "FILE"),
    EXPORT,
    ENGINE,
    LIMITS,
    trailing("command", "the program to launch and trace"),
]

def run_tool(args, arm_probes, report, each = None, every = 0.1, show = None, check = True, start = None):
    """Traces what args ask for, or opens their recording, and delivers the Answer of report(trace).

    arm_probes() is called only for a live run. With each, that runs in flat memory:
    each(window, start) gets a Trace for `every` so many seconds, with the time at which
    the first began, and the trace of report() has events only if they are to be written.
    A recording is one window. show(answer) replaces the printing of the answer.
    check is that of read_trace(). start() replaces start_workload(args).
    """
    if not is_live(args):
        trace = open_recording(args)
        if needs_events(args):
            finish_first()
        if each:
            each(trace, trace.start)
        return deliver(args, trace, report, show)

    if getattr(args, "recording", None):
        usage_error("a recording takes the place of a run; leave out --pid, --all and the command")
    if args.pid != None and (args.command or args.all):
        usage_error("--pid traces that process alone; leave out --all and the command")
    if getattr(args, "jit", False) and not args.command:
        usage_error("--jit works through the environment, so it needs a command to launch")
    prepare(args)
    if args.no_children:
        configure(children = False)
    arm_probes()
    finish_first()
    process = start() if start else start_workload(args)
    if each:
        trace, failure = _read_windows(args, process, each, every, check)
    else:
        seconds = float("inf") if args.seconds == None else args.seconds
        trace, failure = read_whole(seconds = seconds, until = process, check = check)
        _warn_of_status(process, trace)
    deliver(args, trace, report, show, failure)

def is_live(args):
    """Returns whether there is something to trace. If not, the tool is given a recording."""
    return bool(args.command or args.pid != None or args.all)

def prepare(args):
    """Sets the limits, and refuses an --export that tells no format, before the run that would be lost."""
    for path in args.exports:
        if catch(export_format, path).error:
            usage_error("--export: " + catch(export_format, path).error)
    configure(buffer_kb = args.buffer_kb, memory_mb = args.memory_mb, engine = args.engine,
              budget = budget_of(args) or "none")

def budget_of(args):
    """Returns the percentage of --budget, or None if there is no limit."""
    given = getattr(args, "budget", None)
    if given == None:
        return 10
    if given == "none":
        return None
    percent = catch(float, given.removesuffix("%")).value
    if not percent or not (0 < percent and percent < float("inf")):
        usage_error("--budget is a percentage above 0, or none; got %r" % given)
    return percent

def open_recording(args):
    """Returns the Trace of --from, or else of FILE."""
    prepare(args)
    path = getattr(args, "recording", None) or getattr(args, "file", None)
    loaded = catch(load_trace, path)
    if loaded.error and (not path or not catch(functions, path, "main", check = False).error):  # it is a program
        usage_error("say what to trace (-- COMMAND, --pid PID or --all), or give a recording")
    return loaded.value or fail(loaded.error)

def start_workload(args):
    """Returns the Process whose end ends the run, or None."""
    return launch_command(args) if args.command else attach(args.pid).family if args.pid != None else None

def launch_command(args):
    return launch(args.command, stdout = "/dev/stderr" if args.json else None, jit = getattr(args, "jit", False)).family

def read_whole(**options):
    """Returns the Trace of read_trace(), and the error that made the run void or cut it short, or None."""
    read = catch(read_trace, **options)
    return read.value or catch(read_trace, check = False).value, read.error

def _read_windows(args, process, each, every, check):
    windows = intervals(every, seconds = args.seconds, until = process, keep = needs_events(args), check = check)

    def read_all():
        for window in windows:
            _warn_of_status(process, window)
            each(window, windows.start)

    failure = catch(read_all).error
    return windows.trace, failure

# The processes whose status has been warned of.
_failed = set()

def _warn_of_status(process, trace):
    if process and process.exit_code and trace and not trace.interrupted and process not in _failed:
        _failed.add(process)
        warn("%s exited with status %d" % (process.argv[0], process.exit_code), code = "exit_status")

def deliver(args, trace, report, show = None, failure = None):
    """Prints the Answer of report(trace), and does --save and --export. It tries each, and then fails if any did."""
    if trace == None:
        fail(failure)
    if [path for path in args.exports if path != "-"] or getattr(args, "save", None):
        finish_first()
    reported = catch(report, trace)
    found = reported.value or answer(trace)
    steps = [reported]
    if reported.value:
        steps.append(catch(show, found) if show else catch(found.print, json = args.json))
    if getattr(args, "save", None):
        steps.append(catch(found.save, args.save))
    steps += [catch(found.export, path, getattr(args, "format", None)) for path in args.exports]
    errors = [error for error in [failure] + [step.error for step in steps] if error]
    if errors:
        fail("\n".join(errors))

def needs_events(args):
    """Returns whether the whole recording must be kept until the end."""
    return bool(args.save or args.exports)

def returns(args, wanted = True):
    """Returns the ret= of arm()."""
    return "kernel" if wanted and args.kernel_returns else bool(wanted)

def required(value, metavar):
    """Returns an argument that only a recording can do without."""
    return value or usage_error(metavar + " is missing")

def ending(trace):
    """Returns the JSON keys that say how whole a trace is."""
    return {"lost": trace.lost, "interrupted": trace.interrupted}

def add_silent(found, trace, names):
    """Adds the verdict on each function without calls; only their numbers, if they are many."""
    if stdout_is_stderr() and "no_events" in [note.code for note in found.notes]:
        return
    by_code = {}
    for name in names:
        by_code.setdefault(trace.verdict(name).code, []).append(name)
    for code, silent in by_code.items():
        listed = ", ".join(silent) if len(silent) <= 10 else "%d functions" % len(silent)
        found.text("0 calls, %s: %s" % (code, listed), page = False)
