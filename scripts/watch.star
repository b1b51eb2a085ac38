"""Explain each slow call or stall as it happens, for as long as it is left running.

Fast calls are only counted. A call that hangs is explained while it still does. Given a
process's name, it goes on through restarts. It ends with a summary, also on SIGTERM.
"""

load("lib/causes.star", "NO_SOURCE", "add_causes", "add_pictures", "leading")
load("lib/finding.star", "find", "one_timed")
load("lib/flood.star", "slow_calls")
load("lib/following.star", "follower")
load("lib/tracing.star", "PID", "TRACING", "add_silent", "ending", "is_live", "required", "returns", "run_tool")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path", required = False),
    positional("function", "the function to time; without one, it watches for stalls", required = False),
    positional("values", "what to show: size, p->name, $params", metavar = "EXPR", repeated = True, required = False),
    flag("over", "the least time of a slow call, such as 50ms", type = "duration", metavar = "TIME"),
    flag("keep", "save a small recording of each into this folder", type = "path", metavar = "FOLDER"),
    flag("keep-mb", "remove the oldest of those beyond this size", type = "float", default = 100, metavar = "MB"),
    flag("top", "show the N largest causes of each", default = 3, metavar = "N"),
    flag("hz", "samples a second; by default enough for 5 in a slow call", type = "int", metavar = "N"),
    flag("pid", "watch this running process; by its name, also after a restart", metavar = "PID"),
    NO_SOURCE,
    [each for each in TRACING if each != PID],
    usage = ["[FLAGS] [FILE FUNCTION [EXPR...]] --over TIME (-- COMMAND... | --pid PID)", "[FLAGS] RECORDING"],
    examples = [
        "probesh watch redis-server call --over 20ms --pid redis-server --keep /var/lib/probesh",
        "probesh --host user@phone watch --over 100ms --pid WebKitWebProcess",
    ],
)
if args.top < 1 or args.keep_mb <= 0 or args.over == 0:
    usage_error("--top, --keep-mb and --over must be above 0")
if args.pid == "":
    usage_error("--pid is empty; give a pid, or a process's name")

WINDOW = 0.5  # seconds
TYPICAL = 20  # fast calls a second
state = {"watcher": None, "name": None, "over": args.over}
told = set()

def arm_for(pid):
    over = required(args.over, "--over")
    sampler = profiler(hz = args.hz or min(997, max(97, int(5e9 // over))), debug = args.debug)
    state["watcher"] = state["watcher"] or watcher(over, args.keep)
    if not args.file:
        arm(sampler, everywhere = args.all)
        return
    place = struct(file = args.file, pid = pid, debug = args.debug, inlined = args.inlined)
    probe = arm(find(place, required(args.function, "FUNCTION")), name = state["name"], args = args.values,
                ret = returns(args), stack = "caller", over = over, typical = TYPICAL, everywhere = args.all)
    state["name"] = probe.name
    arm(sampler, within = None if args.keep and not args.all else probe, everywhere = args.all)

def tell(code, text):
    now = time.now().format("2006-01-02T15:04:05.000Z07:00")
    print(json.encode({"code": code, "text": text, "time": now}) if args.json else escape(clock(now) + text))

def clock(rfc3339):
    return rfc3339[:23].replace("T", " ") + "  "

def explain(call, explained):
    kept = catch(lambda: state["watcher"].keep(call, args.keep_mb) if args.keep else None)
    if args.json:
        keys = ["time", "duration_ns", "pid", "tid", "comm", "args", "cpus", "causes", "unfinished"]
        print(json.encode({key: getattr(call, key) for key in keys} | {"recording": kept.value}))
    else:
        unfinished = "has not returned after " if state["name"] else "has not ended after "
        took = (unfinished if call.unfinished else "took ") + format_duration(call.duration_ns)
        typical = "; a typical one takes " + format_duration(explained.typical_ns) if explained.typical_ns else ""
        what = getattr(call.span, "call", "a turn of work")
        found = answer(None, clock(call.time) + "%s %s, in %s (tid %d)%s" % (what, took, call.comm, call.tid, typical))
        add_causes(found, leading(call.rows, args.top), "extra" if typical else "time")
        if kept.value:
            found.text("kept as " + kept.value)
        found.print()
        print()
    if kept.error:
        tell("not_kept", "a recording could not be kept: " + kept.error)

def take(window, start):
    if not state["watcher"]:  # it is a recording
        timed = [probe for probe in window.probes if probe.ret]
        state["name"] = state["name"] or (one_timed(window, args.function) if timed else None)
        state["over"] = args.over or required(timed[0].over if timed else None, "--over")
        state["watcher"] = watcher(state["over"], args.keep)
    explained = state["watcher"].explain(window, state["name"])
    for call in slow.take(window, explained):
        explain(call, explained)
    notes = take_new(answer(window).notes)
    if following and not window.interrupted:
        following.check(notes)

def take_new(notes):
    """In text, the warnings have been printed already."""
    new = [note for note in notes if (note.code, note.text) not in told]
    for note in new:
        if args.json:
            tell(note.code, note.text)
        told.add((note.code, note.text))
    return new

def report(trace):
    name, over = state["name"], format_duration(state["over"])
    what = "of %s calls of %s" % (format(trace.count(name), ","), name) if name else "of the turns of work"
    longest = " The longest took %s." % format_duration(slow.sum["longest"]) if slow.sum["calls"] else ""
    headline = "In %s, %s %s took %s or more.%s" % (
        format_duration(trace.duration), format(slow.sum["calls"], ","), what, over, longest)
    found = answer(trace, headline, code = "summary", text = headline, slow_calls = slow.sum["calls"], **ending(trace))
    found.data["calls"] = trace.count(name) if name else None
    found.table(leading(slow.causes(), 10), {"in all": ("ns", "ns"), "where": "where", "what": "what"})
    add_silent(found, trace, [name] if name and not trace.count(name) else [])
    if args.exports:
        add_pictures(args, found, trace.explain(name, over = state["over"]))
    return found

def finish(found):
    slow.finish()
    found.print(json = args.json)

slow = slow_calls(tell, is_live(args))
following = follower(args.pid, arm_for, tell) if args.pid else None
run_tool(args, lambda: arm_for(pid_of(args.pid) if args.pid else None), report, each = take, every = WINDOW,
         show = finish, check = False, start = following.start if following else None)
