"""Tell whether functions got faster: run two commands in turn, or read recordings.

A run, not a call, is the sample: it stands for the median and the p99 of its calls.
It takes 4 runs of each side to show a difference. One that the probes' own time
could explain does not count.
"""

load("lib/finding.star", "find_timed")
load("lib/gate.star", "gate", "judge", "some")
load("lib/runs.star", "doubts_about", "recordings_in", "summarise", "unsettled")
load("lib/tracing.star", "ENGINE", "JIT", "KERNEL_RETURNS", "LIMITS", "returns")

args = parse_args(
    positional("file", "a library or program; or A, a recording or a folder of them", type = "path"),
    positional("functions", "the functions to time, or globs; or B", metavar = "FUNCTION", repeated = True),
    flag("a", "the first command, a line for sh -c", metavar = "COMMAND"),
    flag("b", "the second command", metavar = "COMMAND"),
    flag("file-b", "the FILE of the second command, if it has its own", type = "path", metavar = "FILE"),
    flag("pid", "also trace this running process, such as a server that the commands talk to",
         type = "process", metavar = "PID"),
    flag("rounds", "how often to run each command", default = 6, metavar = "N"),
    flag("fail-over", "exit with 3 if a function is slower by more than this, and with 1 if that cannot be judged",
         type = "float", metavar = "PERCENT"),
    flag("seconds", "stop each run after S seconds", type = "seconds", metavar = "S"),
    flag("debug", "the debug file or package, or a folder with those of both", type = "path", metavar = "FILE"),
    flag("inlined", "time inlined copies too"),
    flag("save", "keep the recordings, in FOLDER/a and FOLDER/b", type = "path", metavar = "FOLDER"),
    flag("export", "write a page with the table and the distributions", type = "output", metavar = "FILE.html"),
    KERNEL_RETURNS,
    JIT,
    ENGINE,
    LIMITS,
    usage = ["[FLAGS] FILE FUNCTION... --a COMMAND --b COMMAND", "[FLAGS] A B"],
    examples = [
        "probesh compare ./old/server handle --file-b ./new/server --a './old/server --test' --b './new/server --test'",
        "probesh compare before/ after/ --fail-over 10 --export compare.html",
    ],
)

if args.export and catch(export_format, args.export).value != "html":
    usage_error("--export writes a page; give it a name that ends in .html")
if args.fail_over != None and not (0 <= args.fail_over and args.fail_over < float("inf")):
    usage_error("--fail-over takes a percentage from 0 up, such as 10")
configure(buffer_kb = args.buffer_kb, memory_mb = args.memory_mb, engine = args.engine)

# The least change that matters.
worth = (args.fail_over or 10) / 100

# What --export shows. Without it, a run's events are let go at once.
traces = {"a": [], "b": []}

# What keeps the gate from passing b.
flaws = []

# The functions that were asked for by name.
named = []

def note_flaw(text, code = "flawed_run"):
    warn(escape(text), code = code)
    flaws.append(text)

costs = []  # of each run

def take(side, trace, name):
    costs.append(trace.cost)
    if trace.lost or trace.truncated:
        note_flaw(name + " lost events, and with them perhaps its slow calls")
    if args.export:
        traces[side].append(trace)
    return summarise(trace)

def take_recording(side, file):
    trace = load_trace(file)
    for note in answer(trace).notes:
        if note.code == "exit_status":
            note_flaw("%s: %s" % (file, note.text))
    return take(side, trace, file)

def run_once(side, command, number):
    """Returns the summary of one run, or None after Ctrl-C."""
    process = launch(["sh", "-c", command], stdout = "/dev/stderr" if args.json else None, jit = args.jit)
    trace = read_trace(until = process.family, seconds = args.seconds, check = number == 1)
    if process.exit_code and not trace.interrupted:
        note_flaw("run %d of --%s exited with status %d" % (number, side, process.exit_code), "exit_status")
    process.stop()
    read_trace(check = False)  # what it did while it stopped belongs to no run
    if args.save and not trace.interrupted:
        trace.save("%s/%s/%s.trace" % (args.save, side, format(number, "03d")))
    return None if trace.interrupted else take(side, trace, "run %d of --%s" % (number, side))

def find_in(file):
    return find_timed(struct(file = file, pid = args.pid, debug = args.debug, inlined = args.inlined), args.functions)

def arm_only(by_name, matched):
    disarm()
    for symbols, partial in [(by_name, False), (matched, True)]:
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
    named.extend(symbols["a"][0].keys())
    finish_first()
    runs = {"a": [], "b": []}
    for number, side in [(number + 1, side) for number in range(args.rounds) for side in runs]:
        if args.file_b or not probes():
            arm_only(*symbols[side])
        summary = run_once(side, commands[side], number)
        if summary == None:
            flaws.append("it was interrupted")
            break
        runs[side].append(summary)
    return runs["a"], runs["b"]

def changes_first(row):
    largest = max([abs(row[figure]["change"] or 0) for figure in ["typical", "tail"]])
    return {"slower": (0, -largest), "faster": (1, -largest)}.get(row["conclusion"], (2, 0))

def spell_p(test):
    return "<0.001" if test["p"] < 0.001 else format(test["p"], ".3f")

COLUMNS = {
    "function": "name",
    "runs": lambda row: "%d+%d" % (row["a"]["runs"], row["b"]["runs"]),
    "a p50": "a.p50_ns",
    "b p50": "b.p50_ns",
    "change": ("change", "+.1%"),
    "p": spell_p,
    "a p99": "a.p99_ns",
    "b p99": "b.p99_ns",
    "p99 change": ("tail.change", "+.1%"),
    "p99 p": lambda row: spell_p(row["tail"]),
    "conclusion": "conclusion",
}

def report(a, b):
    rows = [judge(name, a, b, worth) for name in set([name for summary in a + b for name in summary])]
    if not rows:
        fail("there are no timed calls to compare; record them with `probesh latency --save`")

    # Of many functions, as a glob finds, those that neither side called would bury the rest.
    uncalled = set([row["name"] for row in rows if not row["a"]["runs"] and not row["b"]["runs"]])
    if uncalled:
        warn("no run timed a call of " + escape(some(list(uncalled))), code = "untimed")
    shown = [row for row in rows if row["name"] not in uncalled or row["name"] in named] or rows
    shown = sorted(shown, key = changes_first)
    for row in [row for row in shown if row["name"] not in uncalled]:
        for code, doubt in doubts_about(row):
            warn("%s: %s" % (escape(row["name"]), doubt), code = code)

    verdict = None if args.fail_over == None else gate(shown, a, b, args.fail_over, flaws)
    found = answer(headline = verdict["reason"] if verdict else "", functions = rows, gate = verdict)
    found.data["cost"] = stats([cost for cost in costs if cost != None]).p50
    found.table(shown, COLUMNS)
    if any([row["conclusion"] == "too_few_runs" and row["change"] != None for row in rows]):
        found.text("It takes 4 runs of each side to tell a difference from chance.")
    if unsettled(shown, worth):
        found.note("inconclusive", "inconclusive: the rounds that would show a change of %s%% are about %s" %
                                   (format(100 * worth, "g"), some(unsettled(shown, worth))))
    if verdict and verdict["by_chance"]:
        found.note("inconclusive", "among %d functions, chance could explain that %s came out slower; " %
                                   (len(shown), some(verdict["by_chance"])) + "name fewer, or double the rounds")
    titles = {"title_a": args.a or args.file, "title_b": args.b or args.functions[0]}
    found.distributions([row["name"] for row in shown], traces["a"], traces["b"], **titles)
    return found

if args.a != None and args.b != None:
    if args.rounds < 1:
        usage_error("--rounds must be 1 or more")
    if args.pid != None and args.file_b:
        usage_error("--pid has one FILE for both commands; record each process with `probesh latency --save` instead")
    a, b = run_rounds()
elif len(args.functions) != 1 or any([args.a, args.b, args.file_b, args.pid, args.save]):
    usage_error("give two recordings or folders, or else a file, functions, and both --a and --b")
else:
    a = [take_recording("a", file) for file in recordings_in(args.file)]
    b = [take_recording("b", file) for file in recordings_in(args.functions[0])]

found = report(a, b)
printed = catch(found.print, json = args.json)
if args.export:
    found.export(args.export)
if printed.error:
    fail(printed.error)
exit(found.data["gate"]["status"] if found.data["gate"] else 0)
