"""Say why a function's slow calls are slow, or why a program's threads stall.

It sets the slow calls against the typical ones, and names the line, the thread that was waited
for, or the kernel's cause. Without a function it needs no symbols and no uprobes.
"""

load("lib/causes.star", "HZ", "NO_SOURCE", "add_causes", "add_notes", "add_pictures", "arm_profiler", "leading")
load("lib/finding.star", "find", "one_timed")
load("lib/tracing.star", "TRACING", "add_silent", "ending", "is_live", "required", "returns", "run_tool")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path", required = False),
    positional("function", "the function to time", required = False),
    positional("values", "what to show: size, p->name, $params", metavar = "EXPR", repeated = True, required = False),
    flag("over", "the least time of a slow call; by default it is chosen", type = "duration", metavar = "TIME"),
    flag("against", "take the calls of this recording for the typical ones", type = "path", metavar = "RECORDING"),
    flag("top", "show the N largest causes, and the N slowest calls", default = 10, metavar = "N"),
    HZ,
    NO_SOURCE,
    TRACING,
    usage = [
        "[FLAGS] [FILE FUNCTION [EXPR...]] (-- COMMAND... | --pid PID)",
        "[FLAGS] RECORDING [FUNCTION] [--against RECORDING]",
    ],
    examples = [
        "probesh why ./game frame -- ./game",
        "probesh why --pid WebKitWebProcess --debug ~/packages --seconds 10",
        "probesh why after.trace --against before.trace",
    ],
)
if args.top < 1:
    usage_error("--top must be 1 or more")
if args.values and not is_live(args):
    usage_error("a recording has only the values that it was made with; leave out EXPR")
baseline = load_trace(args.against) if args.against else None

# For these, only the kernel's stack tells what took the time.
KERNELS_REASONS = ["syscall", "page_fault", "disk", "gpu", "other"]

def arm_probes():
    function = find(args, required(args.function, "FUNCTION")) if args.file or baseline else None
    if args.all or not function:
        arm_profiler(args, within = True if function else None)
    if function:
        probe = arm(function, args = args.values, ret = returns(args), everywhere = args.all)
        if not args.all:
            arm_profiler(args, within = probe)

def headline(explained, name):
    calls, slow = format(explained.calls, ","), format(len(explained.slow), ",")
    if not explained.calls:
        return "No call of %s was timed." % name if name else "No thread both worked and idled, so none had a turn of work."
    typical = format_duration(explained.typical_ns)
    if baseline:
        mean = sum([cause.ns for cause in explained.causes]) // max(1, len(explained.slow))
        return "%s calls of %s took %s on average. A typical one in %s takes %s." % (
            slow, name, format_duration(mean), args.against, typical)
    what = "calls of " + name if name else "turns of work"
    if explained.over_ns == None:
        return "None of %s %s stands out. A typical one takes %s, and this is where their time goes." % (
            calls, what, typical)
    others = "A typical one takes %s." % typical if slow != calls else "There are no faster ones to set them against."
    return "%s of %s %s took %s or more. %s" % (slow, calls, what, format_duration(explained.over_ns), others)

def add_slowest(found, calls, name):
    def main_cause(call):
        return "%s: %s" % (call.rows[0].where, call.rows[0].what) if call.rows else ""

    columns = {"duration": "duration_ns", "at": "start_ns", "thread": lambda call: "%s (%d)" % (call.comm, call.tid)}
    if calls and calls[0].args:
        columns["arguments"] = lambda call: call.span.call.removeprefix(name)
    found.table(calls, columns | {"mostly": main_cause}, title = "The slowest", page = False)

def report(trace):
    has_function = args.function or any([probe.ret for probe in trace.probes])
    name = one_timed(trace, None if is_live(args) else args.function) if has_function else None
    recorded_over = [probe.over for probe in trace.probes if probe.name == name and not baseline] + [None]
    explained = trace.explain(name, over = recorded_over[0] if args.over == None else args.over, against = baseline)
    slowest = list(explained.slow[:args.top])
    found = answer(trace, headline(explained, name), name = name, slow = slowest, over = len(explained.slow))
    found.data.update({key: getattr(explained, key) for key in ["calls", "typical_ns", "over_ns", "causes"]})
    found.data.update(ending(trace) | {"lost": trace.lost + explained.lost})
    is_compared = explained.causes and explained.causes[0].excess_ns != None
    rows = leading(explained.rows, args.top)
    add_causes(found, rows, "extra" if is_compared else "time")
    more = leading(explained.rows, len(explained.rows))[args.top:]
    if more:
        found.text("Smaller causes hold another %s; --top %d shows them." %
                   (format_duration(sum([row.ns for row in more])), len(rows) + len(more)))
    if rows and rows[0].cause.functions:
        stack = [abridge(function) for function in rows[0].cause.functions[:12]]
        found.text("The first one's stack: " + " ← ".join(stack), page = False)
    in_kernel = [row for row in rows if row.cause.kernel and row.cause.reason in KERNELS_REASONS]
    if in_kernel:
        row = in_kernel[0]
        found.text("The kernel's stack under %s: %s" % (row.where, " ← ".join(row.cause.kernel[:12])), page = False)
    if explained.spread:
        found.text("That running time is spread thinly, but %s of it is under %s." %
                   (format_duration(explained.spread.ns), explained.spread.function))
    add_slowest(found, slowest, name)
    add_notes(found, explained)
    if name:
        add_silent(found, trace, [] if trace.count(name) else [name])
        found.note_untimed()
    elif explained.to_time:
        found.data["to_time"] = explained.to_time
        found.text("Functions to time next: " + ", ".join([function.name for function in explained.to_time]))
        words = [explained.to_time[0].file, explained.to_time[0].name]
        found.text("as in: probesh why %s ..." % " ".join(["'%s'" % word.replace("'", "'\\''") for word in words]))
    elif not explained.calls:
        found.text("`probesh profile` says where their time goes.")
    add_pictures(args, found, explained)
    return found

run_tool(args, arm_probes, report, check = False)
