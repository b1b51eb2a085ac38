"""Explain a function's slowest calls: on a CPU, preempted or blocked, and in which system call.

It runs in flat memory. It also reads a recording that it saved, on any machine.
"""

load("lib/tracing.star", "TRACING", "find", "finish", "prepare", "start")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path"),
    positional("function", "the function to time", required = False),
    positional("values", "what to show of each call: size, p->name, $params", metavar = "EXPR", repeated = True, required = False),
    flag("over", "only calls that take this long", type = "duration", default = "1ms", metavar = "TIME"),
    flag("top", "show the N slowest", default = 10, metavar = "N"),
    flag("no-syscalls", "do not record system calls, which slows those of every process"),
    TRACING,
    usage = ["[options] FILE FUNCTION [EXPR...] [-- COMMAND...]", "[options] RECORDING [FUNCTION]"],
    examples = ["probesh slow ./server Server::handle 'request->path' --over 20ms --pid 1234", "probesh slow run.trace"],
)
if args.top < 1:
    usage_error("--top must be 1 or more")

PARTS = ["on_cpu", "preempted", "blocked"]
slowest = []
totals = {key: 0 for key in ["timed", "over"] + PARTS}

def note(trace, name):
    """Adds the calls that ended in a trace to the totals, and keeps the slowest so far."""
    spans = trace.spans(name)
    slow = [spans[i] for i, duration in enumerate(trace.durations(name)) if duration >= args.over]
    totals["timed"] += len(spans)
    totals["over"] += len(slow)
    for part in PARTS:
        totals[part] += sum([getattr(span, part) or 0 for span in slow])
    rows = slowest + [describe(span) for span in sorted(slow, key = lambda span: -span.duration)[:args.top]]
    slowest.clear()
    slowest.extend(sorted(rows, key = lambda row: -row["duration_ns"])[:args.top])

def describe(span):
    syscall = span.syscall or struct(name = None, duration = None)
    row = {part + "_ns": getattr(span, part) for part in ["duration"] + PARTS}
    return row | {"syscall": syscall.name, "syscall_ns": syscall.duration, "tid": span.tid, "args": span.args, "call": span.call}

def report(trace, name):
    calls, known = trace.count(name), sum([totals[part] for part in PARTS])
    if not calls:
        warn("no events from %s: %s" % (escape(name), escape(trace.verdict(name))))
    if any([row["on_cpu_ns"] == None for row in slowest]):
        warn("some calls have no split: they ran in a goroutine, or their context switches were lost or not recorded")
    if args.json:
        print(json.encode({"name": name, "calls": calls, "slow": slowest, "lost": trace.lost, "interrupted": trace.interrupted} | {key: totals[key] for key in ["timed", "over"]}))
        return
    shares = ["%s %s" % (format(totals[part] / known, ".0%"), part.replace("_cpu", " a CPU")) for part in PARTS if known]
    print("%d of %d calls took %s or more" % (totals["over"], calls, format_duration(args.over)) + (": " if known else "") + ", ".join(shares))
    if calls > totals["timed"]:
        print("%d have no recorded return" % (calls - totals["timed"]))
    if slowest:
        header = ["duration", "on CPU", "preempted", "blocked", "longest syscall", "took", "tid", "call"]
        keys = ["duration_ns", "on_cpu_ns", "preempted_ns", "blocked_ns", "syscall", "syscall_ns", "tid", "call"]
        formats = ["ns" if key.endswith("_ns") else None for key in keys]
        table([[row[key] for key in keys] for row in slowest], header = header, formats = formats, align = ">>>><>><")

def trace_live():
    prepare(args)
    configure(scheduling = True)
    name = arm(find(args, args.function), args = args.values, ret = True, everywhere = args.all).name
    for edge in [] if args.no_syscalls else ["enter", "exit"]:
        arm(tracepoint("raw_syscalls:sys_" + edge), args = ["id"], everywhere = args.all)
    process = start(args)
    windows = intervals(0.1, seconds = args.seconds, until = process, keep = args.save != None, check = False)

    def note_all():
        for trace in windows:
            note(trace, name)

    failure = catch(note_all).error
    if windows.trace == None:
        fail(failure)
    report(windows.trace, name)
    finish(args, process, windows.trace)
    if failure:
        fail(failure)

def read_recording(trace):
    timed = [probe.name for probe in trace.probes if probe.ret]
    if args.values:
        usage_error("a recording has only the values that it was made with; leave out EXPR")
    if not args.function and len(timed) != 1:
        usage_error("name one of the recording's timed functions: " + (", ".join(timed) or "it has none"))
    note(trace, args.function or timed[0])
    report(trace, args.function or timed[0])

if args.command or args.pid != None or args.all:
    if not args.function:
        usage_error("FUNCTION is missing")
    trace_live()
else:
    recording = catch(load_trace, args.file)
    if recording.error:
        usage_error("say what to trace (-- COMMAND, --pid PID or --all), or give a recording\n" + recording.error)
    read_recording(recording.value)
