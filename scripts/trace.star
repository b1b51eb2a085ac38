"""Print a line for each call of a function, as it happens.

With --retval or --at-return, a call's line appears when it returns.
"""

load("lib/tracing.star", "TRACING", "find", "finish", "prepare", "start")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("function", "the function to trace"),
    positional("values", "what to show: size, p->name, $params, arg0, +0(arg1):string", metavar = "EXPR", repeated = True, required = False),
    flag("retval", "show the return value and the duration"),
    flag("retval-type", "read the return value as this type: s32, x64, string", metavar = "TYPE"),
    flag("at-return", "what to show as the call returns: '*out', 'buf[:$ret]', '$ret1'", metavar = "EXPR", repeated = True),
    flag("stack", "show the callers"),
    flag("filter", "only calls that meet a condition, such as 'size > 4096'", metavar = "CONDITION"),
    TRACING,
    examples = [
        "probesh trace libc open '+0(arg0):string' --retval -- cat /etc/hostname",
        "probesh trace ./server Server::handle '$params' --pid 1234",
    ],
)
prepare(args)
retval = args.retval_type or args.retval
returns = bool(retval or args.at_return)
probe = arm(
    find(args, args.function),
    args = args.values,
    retval = retval,
    ret_args = args.at_return,
    stack = args.stack,
    filter = args.filter,
    everywhere = args.all,
)

NOT_FINITE = {"nan": "NaN", "+inf": "+Inf", "-inf": "-Inf"}

def for_json(value):
    """JSON has no number for these floats, so they become strings, as in an export."""
    return NOT_FINITE.get(str(value), value) if type(value) == "float" else value

def print_call(event, span = None):
    stack = event.stack or []
    if args.json:
        line = {key: getattr(event, key) for key in ["name", "time", "pid", "tid", "comm"]}
        line["args"] = {label: for_json(value) for label, value in event.args.items()}
        line |= {"retval": for_json(span.retval) if span else None, "duration": span.duration if span else None} if returns else {}
        if args.at_return:
            line["ret_args"] = {label: for_json(value) for label, value in span.ret_args.items()} if span else None
        line |= {"stack": stack, "stack_truncated": stack.truncated} if args.stack else {}
        print(json.encode(line))
        return
    call = (span or event).call
    if returns:
        call += "  <%s>" % (format_duration(span.duration) if span else "no return")
    print(escape("%s %s %s" % (format((event.time - began) / 1e9, "10.6f"), format("%s/%d" % (event.comm, event.tid), "<20"), call)))
    for frame in stack:
        print("    " + escape(str(frame)))
    if stack and stack.truncated:
        print("    ... (cut short)")

def print_returned(trace, last):
    """Prints the calls that have ended, and returns those that may yet."""
    pending = trace.pending()
    waiting = set() if last else set([(e.tid, e.time) for e in pending.events()])
    spans = {(s.tid, s.start): s for s in trace.spans()}
    for event in trace.events():
        span = spans.get((event.tid, event.time))
        if event.kind != "return" and (event.tid, event.time) not in waiting and (span or "retval" not in (args.filter or "")):
            print_call(event, span)
    return pending

process = start(args)
slices, pending, began, calls, last = [], None, None, 0, False
while not last:
    last = process and not process.running
    left = 0.1 if args.seconds == None else args.seconds - ((slices[-1].end - began) / 1e9 if slices else 0)
    trace = read_trace(seconds = max(0, min(left, 0.1)), until = process, check = False)
    began, calls = began or trace.start, calls + trace.count()
    last = last or trace.interrupted or args.seconds != None and left <= 0.1
    slices = slices if args.save else []
    slices.append(trace)
    if returns:
        pending = print_returned(join_traces([pending, trace]) if pending else trace, last)
    else:
        for event in trace.events():
            print_call(event)

if not calls:
    warn("no events from %s: %s: %s" % (probe.name, trace.verdict(probe).code, trace.verdict(probe).reason))
finish(args, process, join_traces(slices))
