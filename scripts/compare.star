"""Tell whether functions got faster: run two commands in turn, or read recordings.

A run, not a call, is the sample: it stands for the median of its calls. It takes
4 runs of each side to show a difference. One that the probes' own time could
explain does not count.
"""

load("lib/finding.star", "find_timed")
load("lib/runs.star", "doubts_about", "judge", "recordings_in", "summarise")
load("lib/tracing.star", "ENGINE", "KERNEL_RETURNS", "LIMITS", "returns")

args = parse_args(
    positional("file", "a library or program; or A, a recording or a folder of them", type = "path"),
    positional("functions", "the functions to time, or globs; or B", metavar = "FUNCTION", repeated = True),
    flag("a", "the first command, a line for sh -c", metavar = "COMMAND"),
    flag("b", "the second command", metavar = "COMMAND"),
    flag("file-b", "the FILE of the second command, if it has its own", type = "path", metavar = "FILE"),
    flag("pid", "also trace this running process, such as a server that the commands talk to",
         type = "process", metavar = "PID"),
    flag("rounds", "how often to run each command", default = 6, metavar = "N"),
    flag("seconds", "stop each run after S seconds", type = "seconds", metavar = "S"),
    flag("debug", "the debug file or package, or a folder with those of both", type = "path", metavar = "FILE"),
    flag("inlined", "time inlined copies too"),
    flag("save", "keep the recordings, in FOLDER/a and FOLDER/b", type = "path", metavar = "FOLDER"),
    flag("export", "write a page with the two distributions", type = "output", metavar = "FILE.html"),
    KERNEL_RETURNS,
    ENGINE,
    LIMITS,
    usage = ["[FLAGS] FILE FUNCTION... --a COMMAND --b COMMAND", "[FLAGS] A B"],
    examples = [
        "probesh compare ./old/server handle --file-b ./new/server --a './old/server --test' --b './new/server --test'",
        "probesh compare before/ after/",
    ],
)

if args.export and catch(export_format, args.export).value != "html":
    usage_error("--export writes a page; give it a name that ends in .html")
configure(buffer_kb = args.buffer_kb, memory_mb = args.memory_mb, engine = args.engine)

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

def find_in(file):
    return find_timed(struct(file = file, pid = args.pid, debug = args.debug, inlined = args.inlined), args.functions)

def arm_only(named, matched):
    disarm()
    for symbols, partial in [(named, False), (matched, True)]:
        if symbols:
            arm(symbols, ret = returns(args), partial = partial)
    if args.pid != None:
        attach(args.pid)

def run_rounds():
    commands = {"a": args.a, "b": args.b}
    symbols = {"a": find_in(args.file), "b": find_in(args.file_b or args.file)}
    for folder in [args.save + "/" + side for side in commands if args.save]:
        make_folder(folder)
        if list_files(folder):
            fail("%s has files already, which would count as runs; remove them, or name another folder" % folder)
    runs = {"a": [], "b": []}
    for number, side in [(number + 1, side) for number in range(args.rounds) for side in runs]:
        if args.file_b or not probes():
            arm_only(*symbols[side])
        summary = run_once(side, commands[side], number)
        if summary == None:
            break
        runs[side].append(summary)
    return runs["a"], runs["b"]

if args.a != None and args.b != None:
    if args.rounds < 1:
        usage_error("--rounds must be 1 or more")
    if args.pid != None and args.file_b:
        usage_error("--pid has one FILE for both commands; record each process with `probesh latency --save` instead")
    a, b = run_rounds()
elif len(args.functions) != 1 or any([args.a, args.b, args.file_b, args.pid, args.save]):
    usage_error("give two recordings or folders, or else a file, functions, and both --a and --b")
else:
    a = [take("a", load_trace(file)) for file in recordings_in(args.file)]
    b = [take("b", load_trace(file)) for file in recordings_in(args.functions[0])]

rows = [judge(name, a, b) for name in set([name for summary in a + b for name in summary])]
if not rows:
    fail("there are no timed calls to compare; record them with `probesh latency --save`")

# Of many functions, as a glob finds, those that neither side called would bury the rest.
timed = [row for row in rows if row["a"]["runs"] or row["b"]["runs"]]
others = [escape(row["name"]) for row in rows if row not in timed]
if others:
    caution("no run timed a call of " + (", ".join(others) if len(others) <= 10 else "%d functions" % len(others)))
for row in timed:
    for doubt in doubts_about(row):
        caution("%s: %s" % (escape(row["name"]), doubt))
if args.export:
    titles = {"title_a": args.a or args.file, "title_b": args.b or args.functions[0]}
    export_comparison(args.export, rows, traces["a"], traces["b"], warnings = warnings, **titles)
if args.json:
    answer(functions = rows).print(json = True)
    exit(0)
table(
    [
        [row["name"], "%d+%d" % (row["a"]["runs"], row["b"]["runs"]), row["a"]["p50_ns"], row["b"]["p50_ns"]] +
        [row["change"], row["p"], row["conclusion"]]
        for row in timed or rows
    ],
    header = ["function", "runs", "a p50", "b p50", "change", "p", "conclusion"],
    formats = [None, None, "ns", "ns", "+.1%", ".3f", None],
    align = "<>>>>><",
)
if any([row["conclusion"] == "too_few_runs" and row["change"] != None for row in rows]):
    print("It takes 4 runs of each side to tell a difference from chance.")
