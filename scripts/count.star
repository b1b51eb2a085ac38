"""Count the calls of each matching function, most first."""

load("lib/breakdown.star", "BREAKDOWN", "add_groups", "needs_of", "run_breakdown")
load("lib/finding.star", "chosen", "find_all")
load("lib/tracing.star", "TRACING", "add_silent", "ending", "is_live", "needs_events", "required")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path"),
    positional("patterns", "function names, or globs", metavar = "PATTERN", repeated = True, required = False),
    BREAKDOWN,
    TRACING,
    usage = ["[FLAGS] FILE PATTERN... [-- COMMAND...]", "[FLAGS] RECORDING [PATTERN...]"],
    examples = [
        "probesh count libc malloc free -- ls /",
        "probesh count libssl 'SSL_*' --pid 1234 --seconds 10",
        "probesh count libc malloc --by caller --interval 1 --pid 1234",
    ],
)

def arm_probes():
    symbols = find_all(args, required(args.patterns, "PATTERN"))
    events = args.by != None or needs_events(args)
    arm(symbols, everywhere = args.all, partial = True, events = events, **needs_of(args))

def describe(trace, name):
    return {"name": name, "calls": trace.count(name), "verdict": trace.verdict(name)}

def report(trace):
    names = trace.names if is_live(args) else chosen(trace.names, args.patterns)
    rows = [describe(trace, name) for name in sorted(sorted(names), key = trace.count, reverse = True)]
    found = answer(trace, functions = rows, duration_ns = trace.duration, **ending(trace))
    found.table([row for row in rows if row["calls"]], {"calls": "calls", "function": "name"}, page = False)
    add_silent(found, trace, [row["name"] for row in rows if not row["calls"]])
    for row in rows if args.by != None else []:
        add_groups(args, found, trace, row, describe, {"calls": "calls"}, size = "calls")
    return found

run_breakdown(args, arm_probes, report)
