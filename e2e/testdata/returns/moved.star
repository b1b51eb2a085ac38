"""Check that probes which were moved to cheaper instructions see just what the plain ones do.

A probe that is given by its offset stays at that entry, and one that records a result stays at the returns.
"""

args = parse_args(
    positional("file", "a library or program", type = "path"),
    flag("glob", "the functions to check", default = "*"),
    trailing("command", "a program that calls them"),
)
configure(buffer_kb = 8 * 1024)
symbols = {"%d" % f.offset: f for f in functions(args.file, args.glob) if len(f.sites) == 1}
moved = arm(symbols, ret = True, partial = True)
plain = arm({"plain" + p.name: at(args.file, p.target.offset) for p in moved}, retval = "u64", partial = True)
trace = read_trace(until = launch(args.command, stdout = "/dev/null").family, check = False)

def seen(name):
    return trace.count(name), len(trace.spans(name))

called = [p.name.removeprefix("plain") for p in plain if trace.count(p) or trace.count(p.name.removeprefix("plain"))]
for name in called:
    # Where return points are found while the program runs, each probe may miss a few spans.
    calls, spans = seen("plain" + name)
    if seen(name)[0] != calls or spans == calls and seen(name)[1] != spans:
        print("%s: %s calls and spans, not %s" % (symbols[name].name, seen(name), seen("plain" + name)))
print("%d functions were called %d times, and %d events were lost" %
      (len(called), sum([trace.count(name) for name in called]), trace.lost))
