"""Show who calls a function: its call stacks, most frequent first.

In a recording, FUNCTION names a probe. Without it, all that have stacks count.
"""

load("lib/stacks.star", "STACKS", "plural", "print_stacks", "report_on_recording")
load("lib/tracing.star", "TRACING", "find", "prepare", "record", "returns")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path", required = False),
    positional("function", "the function whose callers to find", required = False),
    flag("time", "time the calls too, and put the stacks that take longest first"),
    STACKS,
    TRACING,
    usage = ["[FLAGS] FILE FUNCTION [-- COMMAND...]", "[FLAGS] RECORDING [FUNCTION]"],
    examples = [
        "probesh callers libc malloc -- ls /",
        "probesh callers ./server Cache::evict --time --pid 1234 --seconds 10 --save evict.trace",
        "probesh callers evict.trace --time",
    ],
)

def report(trace, name = None):
    stacks = trace.stacks(name)
    if not is_live:
        stacks = [stack for stack in stacks if stack.functions]
        if trace.count(name) and not stacks:
            fail("the recording has no stacks; make one with `probesh callers FILE FUNCTION --save RECORDING`")
    timed = args.time or bool([stack for stack in stacks if stack.total])
    if args.time and stacks and not trace.spans(name):
        warn("no call has a recorded return, so there are no times; record with --time")
    if not args.time:
        stacks = sorted(stacks, key = lambda stack: -stack.calls)
    calls = sum([stack.calls for stack in stacks])

    if args.json:
        keys = ["calls", "functions", "truncated"]
        rows = [{key: getattr(s, key) for key in keys} | {"total_ns": s.total if timed else None} for s in stacks]
        print(json.encode({"calls": calls, "stacks": rows, "lost": trace.lost, "interrupted": trace.interrupted}))
        return

    def headline(stack):
        share = "%s (%s)" % (plural(stack.calls, "call"), format(stack.calls / calls, ".1%"))
        return share + (", " + format_duration(stack.total) if timed else "")

    print("%s from %s" % (plural(calls, "call"), plural(len(stacks), "stack")))
    print_stacks(args, stacks, headline)

is_live = args.command or args.pid != None or args.all
if args.recording:
    report_on_recording(args, args.recording, lambda trace: report(trace, args.function or args.file))
elif not args.file or is_live and not args.function:
    usage_error("give FILE and FUNCTION, or a recording")
elif not is_live and catch(functions, args.file, "main", check = False).error:  # FILE is no program
    report_on_recording(args, args.file, lambda trace: report(trace, args.function))
else:
    prepare(args)
    arm(find(args, args.function), stack = True, ret = returns(args, args.time), everywhere = args.all)
    record(args, report)
