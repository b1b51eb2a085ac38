"""Show where the time of WebKit's main thread goes: style, layout, compositing.

`arm` leaves the probes in place for a browser that you start afterwards,
`measure` opens a fresh window, and `off` removes them. With --url, a command or
--from, one run does it all. $TK_WKPHASE_OFFSETS is the default of --offsets.
"""

load("lib/webkit.star", "EVENTS", "RECORDING", "record", "symbols", "void", "window")

args = parse_args(
    positional("words", "arm, measure or off; and how long to measure (12)", metavar = "WORD", repeated = True, required = False),
    RECORDING,
    usage = ["arm | measure [SECONDS] | off", "[SECONDS] --url URL | --from FILE | -- COMMAND..."],
    examples = ["probesh wkphase arm", "probesh wkphase measure 20", "probesh wkphase --url https://example.org"],
)
words = list(args.words)
action = words.pop(0) if words and words[0] in ["arm", "measure", "off"] else None
seconds = catch(float, words.pop()).value if words and action in [None, "measure"] else 12
one_run = args.url or args.command or args.recording
if words or seconds == None or seconds < 0 or (action in ["arm", "off"] if one_run else not action):
    usage_error("give arm, measure [SECONDS] or off; or [SECONDS] with --url, --from or a command")

BUFFER_KB = 32 * 1024
offsets = args.offsets or env("TK_WKPHASE_OFFSETS")

def arm_probes(phases):
    for name, sym in phases.items():
        arm(sym, name = name, ret = "kernel", everywhere = action == "arm")

def report(trace):
    phases = {name: stats(trace.durations(name, outermost = True)) for name in trace.names if name not in EVENTS["webframe"]}
    rows = {
        name: {"calls": s.n} | {key + "_ms": getattr(s, key) / 1e6 for key in ["p50", "p90", "max", "total"]}
        for name, s in sorted(phases.items(), key = lambda item: -item[1].total)
        if s.n
    }
    if not rows:
        void(trace, "no phase both began and ended", EVENTS["wkphase"] if args.recording else [])
    window_s = (trace.events()[-1].time - trace.events()[0].time) / 1e9
    if args.json:
        print(json.encode({"window_s": window_s, "phases": rows}))
    else:
        print("window %s s" % format(window_s, ".3f"))
        table([[name, row["calls"]] + [format(ms, ".2f") for ms in row.values()[1:]] for name, row in rows.items()],
              header = ["phase", "calls", "p50 ms", "p90 ms", "max ms", "total ms"])

if one_run:
    report(record(args, "wkphase", seconds, arm_probes, offsets, BUFFER_KB))
elif action == "measure":
    if "wkphase" not in kept():
        fail("nothing is armed; run `probesh wkphase arm`, start the browser, and then measure")
    resume("wkphase")
    report(window(args, seconds, fresh = True))
else:
    phases = symbols(args, "wkphase", offsets) if action == "arm" else {}
    if "wkphase" in kept():
        discard([s.id for s in sessions() if s.kept == "wkphase"][0])
    if phases:
        configure(buffer_kb = args.buffer_kb or BUFFER_KB)
        arm_probes(phases)
        keep("wkphase")
    if args.json:
        print(json.encode({"armed": list(phases)}))
    elif phases:
        print("armed %s\nnow start the browser, and run `probesh wkphase measure`" % ", ".join(phases))
