"""Show where the time of WebKit's main thread goes: style, layout, compositing.

Arm, start the browser, and measure as often as you like. With --url, a command
or a recording, one run does it all. $TK_WKPHASE_OFFSETS is the default of --offsets.
"""

load("lib/tracing.star", "prepare", "returns")
load("lib/webkit.star", "EVENTS", "RECORDING", "measure", "recording_of", "require", "run_on_browser")
load("lib/webkit.star", "seconds_or_recording", "symbols")

SECONDS = seconds_or_recording(12)
args = parse_args(
    subcommand("arm", "leave the probes in place, for a browser that you start afterwards"),
    subcommand("measure", "open a fresh window on them", SECONDS),
    subcommand("off", "remove them"),
    SECONDS,
    RECORDING,
    usage = ["arm | measure [SECONDS] | off", "[SECONDS] --url URL | -- COMMAND...", "RECORDING"],
    examples = ["probesh wkphase arm", "probesh wkphase measure 20", "probesh wkphase --url https://example.org"],
)
BUFFER_KB = 32 * 1024
offsets = args.offsets or env("TK_WKPHASE_OFFSETS")

def arm_probes(phases):
    arm(phases, ret = returns(args), everywhere = args.subcommand == "arm")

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
    found = answer(trace, "window %s s" % format(window_s, ".3f"), window_s = window_s, phases = phases)
    columns = {"phase": "name", "calls": "calls"}
    columns |= {figure + " ms": (figure + "_ms", ".2f") for figure in ["p50", "p90", "max", "total"]}
    found.table([row | {"name": name} for name, row in phases.items()], columns)
    return found

def measure_kept():
    prepare(args)
    if "wkphase" not in kept():
        fail("nothing is armed; run `probesh wkphase arm`, start the browser, and then measure")
    resume("wkphase")
    measure(args, report, fresh = True)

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
        answer(armed = list(phases)).print(json = True)
    elif phases:
        print("armed %s\nnow start the browser, and run `probesh wkphase measure`" % ", ".join(phases))

one_run = args.url or args.command or recording_of(args)
if one_run and args.subcommand in [None, "measure"]:
    run_on_browser(args, "wkphase", arm_probes, report, offsets, BUFFER_KB)
elif one_run or not args.subcommand:
    usage_error("give arm, measure [SECONDS] or off; or [SECONDS] with --url or a command; or a recording")
elif args.subcommand == "measure":
    measure_kept()
elif args.exports:
    usage_error("%s records nothing to export; give --export to measure" % args.subcommand)
else:
    keep_only(symbols(args, "wkphase", offsets) if args.subcommand == "arm" else {})
