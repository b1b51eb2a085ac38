"""Tell whether functions got faster: run two commands in turn, or read recordings.

A run, not a call, is the sample: it stands for the median of its calls. It takes
4 runs of each side to show a difference. One that the probes' own time could
explain does not count.
"""

load("lib/runs.star", "doubts_about", "judge", "recordings_in", "summarise")
load("lib/tracing.star", "KERNEL_RETURNS", "LIMITS", "returns")

args = parse_args(
    positional("file", "a library or program; or A, a recording or a folder of them", type = "path"),
    positional("functions", "the functions to time; or B", metavar = "FUNCTION", repeated = True),
    flag("a", "the first command, a line for sh -c", metavar = "COMMAND"),
    flag("b", "the second command", metavar = "COMMAND"),
    flag("file-b", "the FILE of the second command, if it has its own", type = "path", metavar = "FILE"),
    flag("rounds", "how often to run each command", default = 6, metavar = "N"),
    flag("seconds", "stop each run after S seconds", type = "seconds", metavar = "S"),
    flag("debug", "the debug file or package, or a folder that holds it", type = "path", metavar = "FILE"),
    flag("save", "keep the recordings, in FOLDER/a and FOLDER/b", type = "path", metavar = "FOLDER"),
    flag("export", "write a page with the two distributions", type = "output", metavar = "FILE.html"),
    KERNEL_RETURNS,
    LIMITS,
    usage = ["[options] FILE FUNCTION... --a COMMAND --b COMMAND", "[--json] A B"],
    examples = [
        "probesh compare ./old/server handle --file-b ./new/server --a './old/server --test' --b './new/server --test'",
        "probesh compare before/ after/",
    ],
)

if args.export and catch(export_format, args.export).value != "html":
    usage_error("--export writes a page; give it a name that ends in .html")

# What --export shows. Without it, a run's events are let go at once.
traces, warnings = {"a": [], "b": []}, []

def take(side, trace):
    if args.export:
        traces[side].append(trace)
    return summarise(trace)

def caution(text):
    warn(text)
    warnings.append(text)

def run_once(side, command, number):
    """Returns the summary of one run, or None after Ctrl-C."""
    process = launch(["sh", "-c", command], stdout = "/dev/stderr" if args.json else None)
    trace = read_trace(until = process, seconds = args.seconds, check = number == 1)
    if process.exit_code and not trace.interrupted:
        caution("run %d of --%s exited with status %d" % (number, side, process.exit_code))
    process.stop()
    read_trace(check = False)  # what it did while it stopped belongs to no run
    if args.save and not trace.interrupted:
        trace.save("%s/%s/%s.trace" % (args.save, side, format(number, "03d")))
    return None if trace.interrupted else take(side, trace)

def run_rounds():
    files, commands = {"a": args.file, "b": args.file_b or args.file}, {"a": args.a, "b": args.b}
    symbols = {side: [resolve(files[side], name, debug = args.debug) for name in args.functions] for side in files}
    for folder in [args.save + "/" + side for side in files if args.save]:
        make_folder(folder)
        if list_files(folder):
            fail("%s has files already, which would count as runs; remove them, or name another folder" % folder)
    configure(buffer_kb = args.buffer_kb, memory_mb = args.memory_mb)
    runs = {"a": [], "b": []}
    for number, side in [(number + 1, side) for number in range(args.rounds) for side in runs]:
        if args.file_b or not probes():
            disarm()
            for name, symbol in dict(zip(args.functions, symbols[side])).items():
                arm(symbol, name = name, ret = returns(args))
        summary = run_once(side, commands[side], number)
        if summary == None:
            break
        runs[side].append(summary)
    return runs["a"], runs["b"]

if args.a != None and args.b != None:
    if args.rounds < 1:
        usage_error("--rounds must be 1 or more")
    a, b = run_rounds()
elif len(args.functions) != 1 or any([args.a, args.b, args.file_b, args.save]):
    usage_error("give two recordings or folders, or else a file, functions, and both --a and --b")
else:
    a = [take("a", load_trace(file)) for file in recordings_in(args.file)]
    b = [take("b", load_trace(file)) for file in recordings_in(args.functions[0])]

rows = [judge(name, a, b) for name in set([name for summary in a + b for name in summary])]
for row in rows:
    for doubt in doubts_about(row):
        caution("%s: %s" % (escape(row["name"]), doubt))
if not rows:
    fail("there are no timed calls to compare; record them with `probesh latency --save`")
if args.export:
    titles = {"title_a": args.a or args.file, "title_b": args.b or args.functions[0]}
    export_comparison(args.export, rows, traces["a"], traces["b"], warnings = warnings, **titles)
if args.json:
    print(json.encode({"functions": rows}))
    exit(0)
table(
    [
        [row["name"], "%d+%d" % (row["a"]["runs"], row["b"]["runs"]), row["a"]["p50_ns"], row["b"]["p50_ns"]] +
        [row["change"], row["p"], row["conclusion"]]
        for row in rows
    ],
    header = ["function", "runs", "a p50", "b p50", "change", "p", "conclusion"],
    formats = [None, None, "ns", "ns", "+.1%", ".3f", None],
    align = "<>>>>><",
)
if any([row["conclusion"] == "too_few_runs" for row in rows]):
    print("It takes 4 runs of each side to tell a difference from chance.")
