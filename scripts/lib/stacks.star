"""What callers and leaks share: working on a recording, and printing stacks."""

load("tracing.star", "finish")

STACKS = [
    flag("top", "show the N largest stacks; JSON has them all", default = 10, metavar = "N"),
    flag("from", "analyse this recording instead", type = "path", metavar = "FILE", field = "recording"),
]

def report_on_recording(args, path, report, findings = {}):
    """Calls report(trace) for a recording, in place of a run."""
    if args.command or args.pid != None or args.all:
        usage_error("a recording takes the place of a run; leave out --pid, --all and the command")
    configure(memory_mb = args.memory_mb)
    trace = load_trace(path)
    report(trace)
    finish(args, None, trace, findings)

def print_stacks(args, stacks, headline):
    """Prints the largest stacks, each under its headline(stack)."""
    shown = stacks[:max(args.top, 0)]
    for stack in shown:
        print("\n" + headline(stack))
        for line in stack.lines or ["(no stack was recorded)"]:
            print("    " + escape(line))
    if len(stacks) > len(shown):
        print("\n… and %s more; --top N shows them" % format(len(stacks) - len(shown), ","))

def plural(n, noun):
    return "%s %s%s" % (format(n, ","), noun, "" if n == 1 else "s")
