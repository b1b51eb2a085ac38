"""Print a line for each call of a function, as it happens.

With --retval, --at-return or --over, a call's line appears when it returns.
"""

load("lib/tracing.star", "TRACING", "find", "finish", "needs_events", "prepare", "returns", "start")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("function", "the function to trace"),
    positional("values", "what to show: size, p->name, $params, arg0, +0(arg1):string",
               metavar = "EXPR", repeated = True, required = False),
    flag("retval", "show the return value and the duration"),
    flag("retval-type", "read the return value as this type: s32, x64, string", metavar = "TYPE"),
    flag("at-return", "what to show as the call returns: '*out', 'buf[:$ret]', '$ret1'",
         metavar = "EXPR", repeated = True),
    flag("over", "only calls that take this long, such as 5ms", type = "duration", metavar = "TIME"),
    flag("stack", "show the callers"),
    flag("filter", "only calls that meet a condition, such as 'size > 4096'", metavar = "CONDITION"),
    TRACING,
    examples = [
        "probesh trace libc open '+0(arg0):string' --retval -- cat /etc/hostname",
        "probesh trace ./server Server::handle '$params' --over 20ms --pid 1234",
    ],
)
prepare(args)
retval = args.retval_type or args.retval
timed = bool(retval or args.at_return or args.over != None)
arm(
    find(args, args.function),
    args = args.values,
    ret = returns(args, timed),
    retval = retval,
    ret_args = args.at_return,
    stack = args.stack,
    filter = args.filter,
    everywhere = args.all,
)

def print_json(call, time):
    """A call is a Span, or the Event of an entry, which lacks what only a return gives."""
    keys = ["name", "pid", "tid", "comm", "args"]
    keys += ["retval", "duration"] if timed else []
    keys += ["ret_args"] if args.at_return else []
    line = {"time": time} | {key: getattr(call, key, None) for key in keys}
    if args.stack:
        line |= {"stack": call.stack or [], "stack_truncated": getattr(call.stack, "truncated", True)}
    print(json.encode(line))

def print_line(call, time):
    seconds, thread = format((time - calls.start) / 1e9, "10.6f"), "%s/%d" % (call.comm, call.tid)
    ending = "  <%s>" % (format_duration(call.duration) if type(call) == "Span" else "no return") if timed else ""
    print(escape("%s %s %s%s" % (seconds, format(thread, "<20"), call.call, ending)))
    for frame in call.stack or []:
        print("    " + escape(frame))
    if call.stack and call.stack.truncated:
        print("    ... (cut short)")

def print_calls():
    print_call = print_json if args.json else print_line
    for call in calls:
        if type(call) != "Span":
            print_call(call, call.time)
        elif call.duration >= (args.over or 0):
            print_call(call, call.start)

# A call that never returns cannot meet a condition on its return.
unfinished = args.over == None and "retval" not in (args.filter or "")
process = start(args)
calls = follow(seconds = args.seconds, until = process, keep = needs_events(args), unfinished = unfinished)
failure = catch(print_calls).error
if calls.trace:
    finish(args, process, calls.trace)
if failure:
    fail(failure)
