"""Summarise a recording: a saved trace, ftrace text or perf script text.

It needs neither root nor the programs that were traced.
"""

load("lib/tracing.star", "print_timings", "timing_records")

args = parse_args(
    positional("file", "the recording, which may be gzipped", type = "path"),
    flag("export", "also write it as a page (.html), or as .json (Perfetto), .pprof, .folded, .csv or .jsonl",
         type = "output", metavar = "FILE", repeated = True),
    flag("format", "the format of --export, if its name does not tell",
         choices = ["html", "chrome", "pprof", "folded", "folded-time", "csv", "jsonl"]),
    flag("memory-mb", "refuse a recording that takes more than this", type = "float", metavar = "MB"),
    examples = ["probesh report phone.trace --export phone.html", "probesh report trace.txt --export trace.json"],
)
if args.format and not args.export:
    usage_error("--format needs --export FILE")

configure(memory_mb = args.memory_mb)
trace = load_trace(args.file)
for path in args.export:
    trace.export(path, args.format)
if "-" in args.export:
    exit(0)

probes = sorted(trace.probes, key = lambda p: -trace.count(p))
timings = {p.name: stats(trace.durations(p) if p.ret else []) for p in probes}
builds = {p.file: p.build_id for p in probes if p.file}

if args.json:
    print(json.encode({
        "events": len(trace.events()),
        "duration_ns": trace.duration,
        "lost": trace.lost,
        "interrupted": trace.interrupted,
        "truncated": trace.truncated,
        "build_ids": builds,
        "functions": timing_records(trace, timings),
    }))
    exit(0)

events, lost = format(len(trace.events()), ","), format(trace.lost, ",")
print("%s events in %s, %s lost" % (events, format_duration(trace.duration), lost))
for file, build_id in builds.items():
    print(escape("%s, build-id %s" % (file, build_id or "none")))
print()
print_timings(trace, timings, "probe")
for name in timings:
    if trace.verdict(name).code != "fired":
        print(escape("%s: %s" % (name, trace.verdict(name))))
