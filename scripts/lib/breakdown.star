"""What count and latency share: breaking their figures down by a value, and by time."""

load("tracing.star", "is_live", "run_tool")

BREAKDOWN = [
    flag("by", "split by a value such as p->kind, or by retval, caller, comm, pid, tid or cpu", metavar = "EXPR"),
    flag("mask", "in the strings of --by, treat what this matches as ?, such as [-0-9]+", metavar = "REGEXP"),
    flag("top", "show the N largest values of --by; JSON has them all", default = 20, metavar = "N"),
    flag("interval", "report every S seconds, in flat memory", type = "seconds", metavar = "S"),
]

def needs_of(args):
    """Returns the options of arm() that record what --by names."""
    if args.by in [None, "comm", "pid", "tid", "cpu", "goroutine"]:
        return {}
    if args.by in ["$params", "$vars"]:
        usage_error("--by takes one value, and %s stands for several; name one of them" % args.by)
    if "$ret" in args.by:
        return {"ret_args": [args.by]}
    return {"retval": {"retval": True}, "caller": {"stack": "caller"}}.get(args.by, {"args": [args.by]})

def add_groups(args, found, trace, row, describe, columns, size):
    """Splits a function's row by --by, for the JSON and as a table.

    describe(calls, name) gives the row of each value, and the key `size` of that puts the largest first.
    """
    groups = trace.group(row["name"], args.by, args.mask)
    rows = [{"key": key} | describe(calls, row["name"]) for key, calls in groups.items()]
    row["groups"] = sorted(rows, key = lambda group: -group[size])
    label = args.by + " " if args.by in columns else args.by
    columns = columns | {label: lambda group: groups[group["key"]].title}
    found.table(row["groups"], columns, title = row["name"], label = label, top = args.top)

def run_breakdown(args, arm_probes, report):
    """Like run_tool(), but with an answer for each --interval."""
    if args.top < 1:
        usage_error("--top must be 1 or more")
    if args.mask != None and args.by == None:
        usage_error("--mask needs --by")
    if args.mask != None and catch(re.search, args.mask, "").error:
        usage_error("--mask: " + catch(re.search, args.mask, "").error)
    if args.interval == None:
        return run_tool(args, arm_probes, report)
    if args.interval < 0.001:
        usage_error("--interval must be 0.001 seconds or more")
    if not is_live(args):
        usage_error("--interval is for a live run; say what to trace (-- COMMAND, --pid PID or --all), or leave it out")

    def report_interval(window, start):
        since = [format((time - start) / 1e9, ".3f") for time in [window.start, window.end]]
        if not args.json:
            print("%s%s to %s s" % ("" if window.start == start else "\n", since[0], since[1]))
        report(window).print(json = args.json)

    run_tool(args, arm_probes, report, each = report_interval, every = args.interval, show = lambda whole: None)
