"""Show who calls a function: its call stacks, most frequent first.

In a recording, FUNCTION names a probe. Without it, all that have stacks count.
"""

load("lib/finding.star", "find")
load("lib/stacks.star", "STACKS", "plural")
load("lib/tracing.star", "TRACING", "ending", "is_live", "required", "returns", "run_tool")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path", required = False),
    positional("function", "the function whose callers to find", required = False),
    flag("filter", "only calls that meet a condition, such as 'size > 4096'", metavar = "CONDITION"),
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

def tested_by(condition, function):
    """Returns the values that a filter compares, less those that every event has."""
    unquoted = re.sub(r'"(\\.|[^"\\])*"', "", condition)
    names = re.findall(r"([A-Za-z_$](?:->|[\w.\[\]])*)\s*(?:[=!<>~]|&[^&])", unquoted)
    own = [param.name for param in function.params]
    return list(set([name for name in names if name in own or not re.findall("(?i)^(comm|cpu|common_.*)$", name)]))

def arm_probes():
    function = find(args, required(args.function, "FUNCTION"))
    tested = tested_by(args.filter, function) if args.filter else []
    if "retval" in tested:
        usage_error("a stack is counted before the result is known; use `probesh trace --retval --stack --filter`")
    arm(function, args = tested, stack = True, ret = returns(args, args.time), filter = args.filter,
        everywhere = args.all)

def stacks_of(trace, name):
    stacks = [stack for stack in trace.stacks(name) if stack.functions or is_live(args)]
    if trace.count(name) and not stacks:
        fail("the recording has no stacks; make one with `probesh callers FILE FUNCTION --save RECORDING`")
    return stacks if args.time else sorted(stacks, key = lambda stack: -stack.calls)

def report(trace):
    if args.filter and not is_live(args):
        usage_error("a recording has only the calls that it was made with; leave out --filter")
    name = None if is_live(args) else args.function or (args.file if args.recording else None)
    stacks = stacks_of(trace, name)
    calls = sum([stack.calls for stack in stacks])
    timed = args.time or any([stack.total for stack in stacks])
    if args.time and stacks and not trace.spans(name):
        warn("no call has a recorded return, so there are no times; record with --time", code = "untimed")

    def heading(stack):
        share = "%s (%s)" % (plural(stack.calls, "call"), format(stack.calls / calls, ".1%"))
        return share + (", " + format_duration(stack.total) if timed else "")

    keys = ["calls", "functions", "truncated"]
    rows = [{key: getattr(s, key) for key in keys} | {"total_ns": s.total if timed else None} for s in stacks]
    headline = "%s from %s" % (plural(calls, "call"), plural(len(stacks), "stack"))
    found = answer(trace, headline, calls = calls, stacks = rows, **ending(trace))
    found.stacks(stacks, heading, top = max(args.top, 0))
    found.flame(rows, ({"time": "total_ns"} if timed else {}) | {"calls": "calls"})
    if args.filter:
        found.note("filter", "only the calls with %s were recorded" % args.filter)
    return found

run_tool(args, arm_probes, report)
