"""Time each call of some functions: percentiles and a histogram.

A duration is from entry to return, so it includes the calls made in between,
and a few microseconds that the probes themselves take.
"""

load("lib/tracing.star", "TRACING", "find", "prepare", "print_json", "print_silent", "print_timings", "record", "timing_records")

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

def report(trace):
    timings = {name: stats(trace.durations(name)) for name in trace.names}
    if args.json:
        print_json(trace, timing_records(trace, timings))
        return
    called = [name for name in trace.names if trace.count(name)]
    if called:
        print_timings(trace, {name: timings[name] for name in called}, "function")
    print_silent(trace, [name for name in trace.names if not trace.count(name)])
    for name in called:
        untimed = trace.count(name) - timings[name].n
        print("\n" + escape(name) + (" (%d of the calls have no recorded return)" % untimed if untimed else ""))
        if timings[name].n:
            hist(trace.durations(name))

record(args, report)
