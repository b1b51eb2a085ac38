"""Explain a function's slowest calls: on a CPU, preempted or blocked, and in which system call.

It runs in flat memory. It also reads a recording that it saved, on any machine.
"""

load("lib/tracing.star", "TRACING", "find", "finish", "needs_events", "prepare", "returns", "start")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path"),
    positional("function", "the function to time", required = False),
    positional("values", "what to show: size, p->name, $params", metavar = "EXPR", repeated = True, required = False),
    flag("over", "only calls that take this long", type = "duration", default = "1ms", metavar = "TIME"),
    flag("top", "show the N slowest", default = 10, metavar = "N"),
    flag("no-syscalls", "do not record system calls, which slows those of every process"),
    TRACING,
    usage = ["[FLAGS] FILE FUNCTION [EXPR...] [-- COMMAND...]", "[FLAGS] RECORDING [FUNCTION]"],
    examples = ["probesh slow ./server handle 'request->path' --over 20ms --pid 1234", "probesh slow run.trace"],
)
if args.top < 1:
    usage_error("--top must be 1 or more")

PARTS = {"on_cpu": "on a CPU", "preempted": "preempted", "blocked": "blocked"}
COLUMNS = ["duration_ns", "on_cpu_ns", "preempted_ns", "blocked_ns", "syscall", "syscall_ns", "tid"]

def describe(span):
    syscall = span.syscall or struct(name = None, duration = None)
    row = {part + "_ns": getattr(span, part) for part in ["duration"] + PARTS.keys()}
    row |= {"syscall": syscall.name, "syscall_ns": syscall.duration}
    return row | {"tid": span.tid, "args": span.args, "call": span.call}

found = {"timed": 0, "over": 0, "slow": []} | {part + "_ns": 0 for part in PARTS}

def survey(traces, name):
    """Goes through a probe's calls, and keeps only the slowest, and sums of all that are slow."""
    for trace in traces:
        spans = trace.spans(name)
        slow = [spans[i] for i, duration in enumerate(trace.durations(name)) if duration >= args.over]
        found["timed"] += len(spans)
        found["over"] += len(slow)
        for part in PARTS:
            found[part + "_ns"] += sum([getattr(span, part) or 0 for span in slow])
        rows = [describe(span) for span in sorted(slow, key = lambda span: -span.duration)[:args.top]]
        found["slow"] = sorted(found["slow"] + rows, key = lambda row: -row["duration_ns"])[:args.top]

def report(trace, name):
    calls = trace.count(name)
    if not calls:
        warn(escape("no events from %s: %s" % (name, trace.verdict(name))))
    if any([row["on_cpu_ns"] == None for row in found["slow"]]):
        warn("some calls have no split: they ran in a goroutine, or their context switches were lost or not recorded")
    if args.json:
        print(json.encode(found | {"name": name, "calls": calls, "lost": trace.lost, "interrupted": trace.interrupted}))
        return
    headline = "%d of %d calls took %s or more" % (found["over"], calls, format_duration(args.over))
    known = sum([found[part + "_ns"] for part in PARTS])
    shares = ["%s %s" % (format(found[part + "_ns"] / known, ".0%"), words) for part, words in PARTS.items() if known]
    print(headline + ": " + ", ".join(shares) if shares else headline)
    if calls > found["timed"]:
        print("%d had no recorded return" % (calls - found["timed"]))
    if found["slow"]:
        print_calls(found["slow"], name)

def print_calls(calls, name):
    header = ["duration", "on CPU", "preempted", "blocked", "longest syscall", "took", "tid"]
    formats = {title: "ns" for title, key in zip(header, COLUMNS) if key.endswith("_ns")}
    rows = [[call[key] for key in COLUMNS] for call in calls]
    if calls[0]["args"]:
        header.append("arguments")
        rows = [row + [call["call"].removeprefix(name)] for row, call in zip(rows, calls)]
    table(rows, header = header, formats = formats, align = ">>>><>><"[:len(header)])

def arm_syscalls():
    edges = [tracepoint("raw_syscalls:sys_enter"), tracepoint("raw_syscalls:sys_exit")]
    arm(edges, args = ["id"], everywhere = args.all)

def trace_live():
    if not args.function:
        usage_error("FUNCTION is missing")
    prepare(args)
    configure(scheduling = True)
    function = find(args, args.function)

    # With --all, recording begins at once, and no call may be recorded without its system calls.
    refusal = None if args.no_syscalls else catch(arm_syscalls).error
    probe = arm(function, args = args.values, ret = returns(args), everywhere = args.all)
    if refusal:
        warn("the calls' system calls cannot be named: " + refusal)
    process = start(args)
    windows = intervals(0.1, seconds = args.seconds, until = process, keep = needs_events(args), check = False)
    failure = catch(survey, windows, probe.name).error
    if windows.trace != None:
        report(windows.trace, probe.name)
        finish(args, process, windows.trace)
    if failure:
        fail(failure)

def read_recording():
    configure(memory_mb = args.memory_mb)
    loaded = catch(load_trace, args.file)
    if loaded.error:
        usage_error("say what to trace (-- COMMAND, --pid PID or --all), or give a recording\n" + loaded.error)
    if args.values:
        usage_error("a recording has only the values that it was made with; leave out EXPR")
    timed = [probe.name for probe in loaded.value.probes if probe.ret]
    names = [args.function] if args.function else timed
    if len(names) != 1 or names[0] not in timed:
        usage_error("name one of the recording's timed functions: " + (", ".join(timed) or "it has none"))
    survey([loaded.value], names[0])
    report(loaded.value, names[0])
    finish(args, None, loaded.value)

if args.command or args.pid != None or args.all:
    trace_live()
else:
    read_recording()
