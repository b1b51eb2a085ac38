"""Count the calls of each matching function, most first."""

load("lib/breakdown.star", "BREAKDOWN", "needs_of", "print_groups", "report_on", "with_groups")
load("lib/tracing.star", "TRACING", "find_all", "needs_events", "prepare", "print_json", "print_silent")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("patterns", "function names, or globs", metavar = "PATTERN", repeated = True),
    BREAKDOWN,
    TRACING,
    examples = [
        "probesh count libc malloc free -- ls /",
        "probesh count libssl 'SSL_*' --pid 1234 --seconds 10",
        "probesh count libc malloc --by caller --interval 1 --pid 1234",
    ],
)
prepare(args)
events = args.by != None or needs_events(args)
arm(find_all(args, args.patterns), everywhere = args.all, partial = True, events = events, **needs_of(args))

def count(trace, name):
    return trace.count(name)

def describe(trace, name):
    return {"name": name, "calls": trace.count(name), "verdict": trace.verdict(name)}

def report(trace):
    names = sorted(sorted(trace.names), key = trace.count, reverse = True)
    if args.json:
        rows = [describe(trace, name) for name in names]
        print_json(trace, with_groups(args, trace, rows, describe, size = count))
        return
    called = [name for name in names if trace.count(name)]
    if called:
        table([(trace.count(name), name) for name in called], header = ["calls", "function"])
    print_silent(trace, names[len(called):])
    for name in called if args.by != None else []:
        print("\n" + escape(name))
        print_groups(args, trace, name, ["calls"], lambda calls, name: [calls.count(name)], size = count)

report_on(args, report)
