"""Summarise a recording: a saved trace, ftrace text or perf script text.

It needs neither root nor the programs that were traced.
"""

load("lib/tracing.star", "verdict_of")

args = parse_args(
    positional("file", "the recording, which may be gzipped", type = "path"),
    flag("export", "also write it for another tool: .json (Perfetto), .pprof, .folded, .csv or .jsonl", type = "output", metavar = "FILE", repeated = True),
    flag("format", "the format of --export, if its name does not tell", choices = ["chrome", "pprof", "folded", "folded-time", "csv", "jsonl"]),
    examples = ["probesh report phone.trace", "probesh report trace.txt --export trace.json"],
)
if args.format and not args.export:
    usage_error("--format needs --export FILE")

trace = load_trace(args.file)
for path in args.export:
    trace.export(path, args.format)
if "-" in args.export:
    exit(0)

FIGURES = ["p50", "p90", "p99", "max", "total"]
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
        "functions": [
            {"name": name, "calls": trace.count(name), "timed": s.n, "verdict": verdict_of(trace, name)} |
            {figure + "_ns": getattr(s, figure) for figure in FIGURES}
            for name, s in timings.items()
        ],
    }))
    exit(0)

print("%s events in %s, %s lost" % (format(len(trace.events()), ","), format_duration(trace.duration), format(trace.lost, ",")))
for file, build_id in builds.items():
    print(escape("%s, build-id %s" % (file, build_id or "none")))
print()
table([
    [name, trace.count(name)] + [format_duration(getattr(s, figure)) if s.n else None for figure in FIGURES]
    for name, s in timings.items()
], header = ["probe", "calls"] + FIGURES, align = "<>>>>>>")
for name in timings:
    if trace.verdict(name).code != "fired":
        print(escape("%s: %s" % (name, trace.verdict(name))))
