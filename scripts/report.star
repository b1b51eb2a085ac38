"""Summarise a recording: a saved trace, ftrace text or perf script text.

It needs neither root nor the programs that were traced.
"""

load("lib/timing.star", "TIMING_COLUMNS", "timing_row")
load("lib/tracing.star", "deliver", "ending")

args = parse_args(
    positional("file", "the recording, which may be gzipped", type = "path"),
    flag("export", "also write it as a page (.html), or as .json (Perfetto), .pprof, .folded, .csv or .jsonl",
         type = "output", metavar = "FILE", repeated = True, field = "exports"),
    flag("format", "the format of --export, if its name does not tell",
         choices = ["html", "chrome", "pprof", "folded", "folded-time", "csv", "jsonl"]),
    flag("memory-mb", "refuse a recording that takes more than this", type = "float", metavar = "MB"),
    examples = ["probesh report phone.trace --export phone.html", "probesh report trace.txt --export trace.json"],
)
if args.format and not args.exports:
    usage_error("--format needs --export FILE")

def report(trace):
    probes = sorted(trace.probes, key = lambda probe: -trace.count(probe))
    rows = [timing_row(trace, probe.name, is_timed = probe.ret) for probe in probes]
    builds = {probe.file: probe.build_id for probe in probes if probe.file}
    events = len(trace.events())
    headline = "%s events in %s" % (format(events, ","), format_duration(trace.duration))
    headline += ", %s lost" % format(trace.lost, ",")
    found = answer(trace, headline, functions = rows, build_ids = builds, events = events, **ending(trace))
    found.data.update(duration_ns = trace.duration, truncated = trace.truncated)
    for file, build_id in builds.items():
        found.text("%s, build-id %s" % (file, build_id or "none"), page = False)
    found.table(rows, {"probe": "name"} | TIMING_COLUMNS, page = False)
    for row in [row for row in rows if row["verdict"].code != "fired"]:
        found.text("%s: %s" % (row["name"], row["verdict"]), page = False)
    found.note_overhead()
    found.note_untimed()
    return found

configure(memory_mb = args.memory_mb)
deliver(args, load_trace(args.file), report, show = (lambda found: None) if "-" in args.exports else None)
