"""Time each call of some functions: percentiles and a histogram.

A duration is from entry to return, so it includes the calls made in between,
and a few microseconds that the probes themselves take. Where that overhead is
a tenth of the median or more, a note says so.
"""

load("lib/breakdown.star", "BREAKDOWN", "add_groups", "needs_of", "run_breakdown")
load("lib/finding.star", "chosen", "find_timed", "timed_names")
load("lib/timing.star", "TIMING_COLUMNS", "timing_row")
load("lib/tracing.star", "TRACING", "add_silent", "ending", "is_live", "required", "returns")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path"),
    positional("functions", "the functions to time, or globs", metavar = "FUNCTION", repeated = True, required = False),
    BREAKDOWN,
    TRACING,
    usage = ["[FLAGS] FILE FUNCTION... [-- COMMAND...]", "[FLAGS] RECORDING [FUNCTION...]"],
    examples = [
        "probesh latency libc malloc -- du -sh /usr/share",
        "probesh latency ./server Server::handle --pid 1234 --seconds 10",
        "probesh latency ./server Server::handle --by 'request->path' --interval 5 --pid 1234",
    ],
)

def arm_probes():
    named, matched = find_timed(args, required(args.functions, "FUNCTION"))
    for symbols, partial in [(set(named.values()), False), (matched, True)]:
        if symbols:
            arm(list(symbols), ret = returns(args), everywhere = args.all, partial = partial, **needs_of(args))

def report(trace):
    names = trace.names if is_live(args) else chosen(timed_names(trace), args.functions)
    rows = [timing_row(trace, name) for name in names]
    called = [row for row in rows if row["calls"] or row["timed"]]
    found = answer(trace, functions = rows, duration_ns = trace.duration, **ending(trace))
    found.table(called, {"function": "name"} | TIMING_COLUMNS, page = False)
    add_silent(found, trace, [row["name"] for row in rows if not row["calls"] and not row["timed"]])
    for row in rows:
        if args.by != None:
            add_groups(args, found, trace, row, timing_row, TIMING_COLUMNS, size = "total_ns")
        elif args.interval == None and row["timed"]:
            found.hist(trace.durations(row["name"]), title = row["name"], page = False)
    found.note_overhead([(row["name"], row["overhead_ns"], row["p50_ns"]) for row in rows])
    if args.interval == None:  # an interval has the spans that end in it, and the calls that begin in it
        found.note_untimed()
    return found

run_breakdown(args, arm_probes, report)
