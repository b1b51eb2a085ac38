"""Show where the time of WebKit's main thread goes: style, layout, compositing.

Arm, start the browser, and measure as often as you like. With --url, a command
or --from, one run does it all. $TK_WKPHASE_OFFSETS is the default of --offsets.
"""

load("lib/tracing.star", "check_exports")
load("lib/webkit.star", "EVENTS", "RECORDING", "answer", "export_answers", "record", "require", "symbols", "window")

SECONDS = positional("seconds", "how long to measure", type = "seconds", default = 12)
args = parse_args(
    subcommand("arm", "leave the probes in place, for a browser that you start afterwards"),
    subcommand("measure", "open a fresh window on them", SECONDS),
    subcommand("off", "remove them"),
    SECONDS,
    RECORDING,
    usage = ["arm | measure [SECONDS] | off", "[SECONDS] --url URL | --from FILE | -- COMMAND..."],
    examples = ["probesh wkphase arm", "probesh wkphase measure 20", "probesh wkphase --url https://example.org"],
)
BUFFER_KB = 32 * 1024
offsets = args.offsets or env("TK_WKPHASE_OFFSETS")

def arm_probes(phases):
    arm(phases, ret = "kernel", everywhere = args.subcommand == "arm")

def report(trace):
    names = [name for name in trace.names if name not in EVENTS["webframe"]]
    timings = [(name, stats(trace.durations(name, outermost = True))) for name in names]
    phases = {
        name: {"calls": s.n} | {key + "_ms": getattr(s, key) / 1e6 for key in ["p50", "p90", "max", "total"]}
        for name, s in sorted(timings, key = lambda timing: -timing[1].total)
        if s.n
    }
    require(args, "wkphase", trace, phases, "no phase both began and ended")
    window_s = (trace.events()[-1].time - trace.events()[0].time) / 1e9
    header = ["phase", "calls", "p50 ms", "p90 ms", "max ms", "total ms"]
    cells = [[name] + row.values() for name, row in phases.items()]
    export_answers(args, trace, answer("Phases, by their outermost calls", header, cells, [","] + [".2f"] * 4))
    if args.json:
        print(json.encode({"window_s": window_s, "phases": phases}))
        return
    print("window %s s" % format(window_s, ".3f"))
    table(cells, header = header, formats = ".2f")

def measure():
    check_exports(args)
    if "wkphase" not in kept():
        fail("nothing is armed; run `probesh wkphase arm`, start the browser, and then measure")
    resume("wkphase")
    report(window(args, args.seconds, fresh = True))

def keep_only(phases):
    """Puts these probes, which may be none, in place of those that an earlier `arm` left."""
    for session in sessions():
        if session.kept == "wkphase":
            discard(session.id)
    if phases:
        configure(buffer_kb = args.buffer_kb or BUFFER_KB)
        arm_probes(phases)
        keep("wkphase")
    if args.json:
        print(json.encode({"armed": list(phases)}))
    elif phases:
        print("armed %s\nnow start the browser, and run `probesh wkphase measure`" % ", ".join(phases))

one_run = args.url or args.command or args.recording
if one_run and args.subcommand in [None, "measure"]:
    report(record(args, "wkphase", args.seconds, arm_probes, offsets, BUFFER_KB))
elif one_run or not args.subcommand:
    usage_error("give arm, measure [SECONDS] or off; or [SECONDS] with --url, --from or a command")
elif args.subcommand == "measure":
    measure()
elif args.exports:
    usage_error("%s records nothing to export; give --export to measure" % args.subcommand)
else:
    keep_only(symbols(args, "wkphase", offsets) if args.subcommand == "arm" else {})
