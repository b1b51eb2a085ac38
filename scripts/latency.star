"""Time each call of some functions: percentiles and a histogram.

A duration is from entry to return, so it includes the calls made in between,
and a few microseconds that the probes themselves take. Where that overhead is
a tenth of the median or more, a note says so.
"""

load("lib/breakdown.star", "BREAKDOWN", "needs_of", "print_groups", "report_on", "with_groups")
load("lib/overhead.star", "note_overhead")
load("lib/tracing.star", "FIGURES", "TRACING", "find_timed", "prepare", "print_json", "print_silent")
load("lib/tracing.star", "print_timings", "returns", "timing_cells", "timing_records")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("functions", "the functions to time, or globs", metavar = "FUNCTION", repeated = True),
    BREAKDOWN,
    TRACING,
    examples = [
        "probesh latency libc malloc -- du -sh /usr/share",
        "probesh latency ./server Server::handle --pid 1234 --seconds 10",
        "probesh latency ./server Server::handle --by 'request->path' --interval 5 --pid 1234",
    ],
)
prepare(args)
named, matched = find_timed(args, args.functions)
for symbols, partial in [(set(named.values()), False), (matched, True)]:
    if symbols:
        arm(list(symbols), ret = returns(args), everywhere = args.all, partial = partial, **needs_of(args))

def total(trace, name):
    return trace.total(name)

def describe(trace, name):
    return timing_records(trace, {name: stats(trace.durations(name))})[0]

def cells(trace, name):
    return timing_cells(trace, name, stats(trace.durations(name)))

def print_tables(trace, timings):
    timings = {name: timing for name, timing in timings.items() if trace.count(name) or timing.n}
    if timings:
        print_timings(trace, timings, "function")
    print_silent(trace, [name for name in trace.names if name not in timings])
    for name, timing in timings.items():
        if args.by != None:
            print("\n" + escape(name))
            print_groups(args, trace, name, ["calls"] + FIGURES, cells, size = total)
        elif args.interval == None:
            untimed = trace.count(name) - timing.n
            print("\n" + escape(name) + (" (%d of the calls have no recorded return)" % untimed if untimed else ""))
            if timing.n:
                hist(trace.durations(name))

def report(trace):
    timings = {name: stats(trace.durations(name)) for name in trace.names}
    if args.json:
        print_json(trace, with_groups(args, trace, timing_records(trace, timings), describe, size = total))
    else:
        print_tables(trace, timings)
    note_overhead(args, [(name, trace.overhead(name), timing.p50) for name, timing in timings.items() if timing.p50])

report_on(args, report)
