"""Print a line for each call of a function, as it happens.

With --retval, --at-return or --over, a call's line appears when it returns.
Of a recording, it prints all that was recorded.
"""

load("lib/finding.star", "chosen", "find")
load("lib/tracing.star", "TRACING", "is_live", "required", "returns", "run_tool")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path"),
    positional("function", "the function to trace", required = False),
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
    usage = ["[FLAGS] FILE FUNCTION [EXPR...] [-- COMMAND...]", "[FLAGS] RECORDING [FUNCTION]"],
    examples = [
        "probesh trace libc open '+0(arg0):string' --retval -- cat /etc/hostname",
        "probesh trace ./server Server::handle '$params' --over 20ms --pid 1234",
    ],
)

def arm_probes():
    retval = args.retval_type or args.retval
    arm(
        find(args, required(args.function, "FUNCTION")),
        args = args.values,
        ret = returns(args, retval or args.at_return or args.over != None),
        retval = retval,
        ret_args = args.at_return,
        stack = args.stack,
        filter = args.filter,
        everywhere = args.all,
    )

def record_of(call, time, is_timed):
    """A call is a Span, or the Event of an entry, which lacks what only a return gives."""
    keys = ["name", "pid", "tid", "comm", "args"] + (["retval", "duration"] if is_timed else [])
    keys += ["ret_args"] if args.at_return or getattr(call, "ret_args", None) else []
    record = {"time": time} | {key: getattr(call, key, None) for key in keys}
    if args.stack or call.stack:
        record |= {"stack": call.stack or [], "stack_truncated": getattr(call.stack, "truncated", True)}
    return record

def print_line(call, since_start, is_timed):
    seconds, thread = format(since_start / 1e9, "10.6f"), "%s/%d" % (call.comm, call.tid)
    ending = "  <%s>" % (format_duration(call.duration) if type(call) == "Span" else "no return") if is_timed else ""
    print(escape("%s %s %s%s" % (seconds, format(thread, "<20"), call.call, ending)))
    for frame in call.stack or []:
        print("    " + escape(frame))
    if call.stack and call.stack.truncated:
        print("    ... (cut short)")

# In JSON, each note is on the first line after it was raised.
printed_notes = set()

def take_unprinted(notes):
    unprinted = [note for note in notes if note not in printed_notes]
    printed_notes.update(unprinted)
    return unprinted

def print_calls(window, start):
    if not is_live(args) and (args.values or args.filter):
        usage_error("a recording has only the values and the calls that it was made with; leave out EXPR and --filter")
    names = set(chosen(window.names, [args.function] if args.function and not is_live(args) else []))
    timed = set([probe.name for probe in window.probes if probe.ret])
    notes = answer(window).notes

    # A call that never returns cannot meet a condition on its return.
    filters = [args.filter or ""] + [note.text for note in notes if note.code == "filter"]
    for call in window.calls(unfinished = args.over == None and "retval" not in " ".join(filters)):
        is_span = type(call) == "Span"
        if call.name not in names or args.over and (not is_span or call.duration < args.over):
            continue
        time = call.start if is_span else call.time
        if args.json:
            print(json.encode(record_of(call, time, call.name in timed) | {"notes": take_unprinted(notes)}))
            notes = []
        else:
            print_line(call, time - start, call.name in timed)

def finish_printing(found):
    found.print()  # which has only the warnings that were saved with a recording
    last_notes = take_unprinted(found.notes)
    if args.json and last_notes:
        print(json.encode({"notes": last_notes}))
    if args.filter:  # for whoever opens the recording or the page
        found.note("filter", "only the calls with %s were recorded" % args.filter)

run_tool(args, arm_probes, answer, each = print_calls, show = finish_printing)
