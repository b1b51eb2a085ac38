"""Say where a program's time goes, running and waiting.

It needs no function's name, no uprobes and no frame pointers.
"""

load("lib/causes.star", "HZ", "NO_SOURCE", "add_causes", "add_notes", "add_pictures", "arm_profiler", "leading")
load("lib/tracing.star", "TRACING", "ending", "run_tool")

args = parse_args(
    positional("recording", "what --save kept, in place of a run", type = "path", required = False),
    flag("top", "show the N largest of each table; JSON has them all", default = 15, metavar = "N"),
    HZ,
    NO_SOURCE,
    TRACING,
    usage = ["[FLAGS] (-- COMMAND... | --pid PID | --all)", "[FLAGS] RECORDING"],
    examples = ["probesh profile -- ./server", "probesh profile --pid 1234 --seconds 10 --export profile.html"],
)
if args.top < 1:
    usage_error("--top must be 1 or more")

STATES = {"running": "running_ns", "runnable": "runnable_ns", "blocked": "blocked_ns"}

def report(trace):
    whole = trace.overview()
    running, runnable, blocked = [sum([getattr(thread, key) for thread in whole.threads]) for key in STATES.values()]
    headline = "In %s, %d %s ran for %s, had no CPU for %s, and waited for %s." % (
        format_duration(trace.duration), len(whole.threads), "thread" if len(whole.threads) == 1 else "threads",
        format_duration(running), format_duration(runnable), format_duration(blocked))
    found = answer(trace, headline, threads = whole.threads, functions = whole.functions, causes = whole.causes)
    found.data.update(ending(trace) | {"lost": trace.lost + whole.lost})
    add_pictures(args, found)
    share = (lambda function: function.self_ns / running, "share")
    found.table([function for function in whole.functions if function.self_ns],
                {"share": share, "self": "self_ns", "total": "total_ns", "function": lambda each: abridge(each.name)},
                title = "Running", label = "function", top = args.top)
    waits = [row for row in whole.rows if row.cause.state != "running"]
    add_causes(found, leading(waits, args.top), "time", title = "Not running")
    columns = STATES | {"tid": "tid", "thread": "comm"}
    found.table(whole.threads, columns, title = "Threads", label = "thread", top = args.top)
    add_notes(found, whole)
    return found

run_tool(args, lambda: arm_profiler(args), report, check = False)
