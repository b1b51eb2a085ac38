"""Explain a function's slowest calls: on a CPU, preempted or blocked, and in which system call.

It runs in flat memory. `why` goes on to the line, and to the thread that was waited for.
"""

load("lib/finding.star", "find", "one_timed")
load("lib/tracing.star", "TRACING", "ending", "is_live", "required", "returns", "run_tool")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path"),
    positional("function", "the function to time", required = False),
    positional("values", "what to show: size, p->name, $params", metavar = "EXPR", repeated = True, required = False),
    flag("over", "only calls that take this long", type = "duration", default = "1ms", metavar = "TIME"),
    flag("top", "show the N slowest", default = 10, metavar = "N"),
    flag("no-syscalls", "take no stacks, and so name no system calls"),
    TRACING,
    usage = ["[FLAGS] FILE FUNCTION [EXPR...] [-- COMMAND...]", "[FLAGS] RECORDING [FUNCTION]"],
    examples = ["probesh slow ./server handle 'request->path' --over 20ms --pid 1234", "probesh slow run.trace"],
)
if args.top < 1:
    usage_error("--top must be 1 or more")

PARTS = {"on_cpu": "on a CPU", "preempted": "preempted", "blocked": "blocked"}
COLUMNS = {"duration": "duration_ns", "on CPU": "on_cpu_ns", "preempted": "preempted_ns", "blocked": "blocked_ns"}
COLUMNS |= {"syscall": "syscall", "took": "syscall_ns", "tid": "tid"}

def arm_probes():
    function = find(args, required(args.function, "FUNCTION"))
    if args.no_syscalls:
        configure(scheduling = True)
    elif args.all:  # recording begins at once, and no call may be recorded without its profile
        arm(profiler(debug = args.debug), within = True, everywhere = True)
    probe = arm(function, args = args.values, ret = returns(args), everywhere = args.all)
    if not args.no_syscalls and not args.all:
        arm(profiler(debug = args.debug), within = probe)

def describe(span):
    syscall = span.syscall or struct(name = None, duration = None)
    row = {part + "_ns": getattr(span, part) for part in ["duration"] + PARTS.keys()}
    row |= {"syscall": syscall.name, "syscall_ns": syscall.duration}
    return row | {"tid": span.tid, "args": span.args, "call": span.call}

sums = {"timed": 0, "over": 0, "slow": []} | {part + "_ns": 0 for part in PARTS}

def survey(window, start):
    """Keeps only the slowest calls, and sums of all that are slow."""
    if args.values and not is_live(args):
        usage_error("a recording has only the values that it was made with; leave out EXPR")
    sums["name"] = one_timed(window, None if is_live(args) else args.function)
    slow = window.spans(sums["name"], over = args.over)
    sums["timed"] += len(window.spans(sums["name"]))
    sums["over"] += len(slow)
    for part in PARTS:
        sums[part + "_ns"] += sum([getattr(span, part) or 0 for span in slow])
    rows = [describe(span) for span in sorted(slow, key = lambda span: -span.duration)[:args.top]]
    sums["slow"] = sorted(sums["slow"] + rows, key = lambda row: -row["duration_ns"])[:args.top]

def report(trace):
    name, calls = sums["name"], trace.count(sums["name"])
    if not calls:
        warn(escape("no events from %s: %s" % (name, trace.verdict(name))), code = "no_events")
    headline = "%d of %d calls took %s or more" % (sums["over"], calls, format_duration(args.over))
    known = sum([sums[part + "_ns"] for part in PARTS])
    shares = ["%s %s" % (format(sums[part + "_ns"] / known, ".0%"), words) for part, words in PARTS.items() if known]
    found = answer(trace, headline + ": " + ", ".join(shares) if shares else headline, calls = calls, **ending(trace))
    found.data.update(sums)
    arguments = {"arguments": lambda row: row["call"].removeprefix(name)}
    found.table(sums["slow"], COLUMNS | (arguments if sums["slow"] and sums["slow"][0]["args"] else {}))
    if calls > sums["timed"]:
        found.note("untimed", "%d of the calls had no recorded return" % (calls - sums["timed"]))
    if any([row["on_cpu_ns"] == None for row in sums["slow"]]):
        warn("some calls have no split: their context switches were lost or not recorded",
             code = "no_split")
    return found

run_tool(args, arm_probes, report, each = survey, check = False)
