"""Time each call of some functions: percentiles and a histogram.

A duration is from entry to return, so it includes the calls made in between,
and a few microseconds that the probes themselves take.
"""

load("lib/tracing.star", "TRACING", "find", "prepare", "print_json", "print_silent", "record", "verdict_of")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("functions", "the functions to time", metavar = "FUNCTION", repeated = True),
    TRACING,
    examples = [
        "probesh latency libc malloc -- du -sh /usr/share",
        "probesh latency ./server Server::handle --pid 1234 --seconds 10",
    ],
)
prepare(args)
arm(list(set([find(args, name) for name in args.functions])), ret = True, everywhere = args.all)

FIGURES = ["p50", "p90", "p99", "max", "total"]

def report(trace):
    timings = {name: stats(trace.durations(name)) for name in trace.names}
    if args.json:
        print_json(trace, [
            {"name": name, "calls": trace.count(name), "timed": s.n, "verdict": verdict_of(trace, name)} |
            {figure + "_ns": getattr(s, figure) for figure in FIGURES}
            for name, s in timings.items()
        ])
        return
    called = [name for name in trace.names if trace.count(name)]
    if called:
        table([
            [name, trace.count(name)] + [format_duration(getattr(timings[name], f)) if timings[name].n else None for f in FIGURES]
            for name in called
        ], header = ["function", "calls"] + FIGURES, align = "<>>>>>>")
    print_silent(trace, [name for name in trace.names if not trace.count(name)])
    for name in called:
        untimed = trace.count(name) - timings[name].n
        print("\n" + escape(name) + (" (%d of the calls have no recorded return)" % untimed if untimed else ""))
        if timings[name].n:
            hist(trace.durations(name))

record(args, report)
