"""Count the calls of each matching function, most first."""

load("lib/tracing.star", "TRACING", "find", "no_match", "prepare", "print_json", "print_silent", "record")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("patterns", "function names, or globs", metavar = "PATTERN", repeated = True),
    TRACING,
    examples = [
        "probesh count libc malloc free -- ls /",
        "probesh count libssl 'SSL_*' --pid 1234 --seconds 10",
    ],
)
prepare(args)

symbols = set()
for pattern in args.patterns:
    matches = functions(args.file, pattern, debug = args.debug)
    if not matches and "*" in pattern and catch(find, args, pattern).error:
        no_match(args, pattern)

    # With no match, resolve() gives the nearest names, or finds inlined copies.
    matches = matches or [find(args, pattern)]
    symbols.update([find(args, s.spelling) for s in matches] if args.inlined else matches)
arm(list(symbols), everywhere = args.all, partial = True)

def report(trace):
    rows = sorted([(trace.count(name), name) for name in trace.names], key = lambda row: (-row[0], row[1]))
    if args.json:
        print_json(trace, [{"name": name, "calls": calls, "verdict": trace.verdict(name)} for calls, name in rows])
        return
    if rows[0][0]:
        table([row for row in rows if row[0]], header = ["calls", "function"])
    print_silent(trace, [name for calls, name in rows if not calls])

record(args, report)
