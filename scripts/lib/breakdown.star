"""What count and latency share: breaking their figures down by a value, and by time."""

load("tracing.star", "FIGURES", "exports", "finish", "needs_events", "record", "start", "timing_cells")

BREAKDOWN = [
    flag("by", "split by a value such as p->kind, or by retval, caller, comm, pid, tid or cpu", metavar = "EXPR"),
    flag("mask", "in the strings of --by, treat what this matches as ?, such as [-0-9]+", metavar = "REGEXP"),
    flag("top", "show the N largest values of --by; JSON has them all", default = 20, metavar = "N"),
    flag("interval", "report every S seconds, in flat memory", type = "seconds", metavar = "S"),
]

def needs_of(args):
    """Returns the options of arm() that record what --by names."""
    if args.by in [None, "comm", "pid", "tid", "cpu", "goroutine"]:
        return {}
    if args.by in ["$params", "$vars"]:
        usage_error("--by takes one value, and %s stands for several; name one of them" % args.by)
    if "$ret" in args.by:
        return {"ret_args": [args.by]}
    return {"retval": {"retval": True}, "caller": {"stack": "caller"}}.get(args.by, {"args": [args.by]})

def with_groups(args, trace, rows, describe, size):
    """Returns the functions' JSON rows. Under --by each gains the row of describe(calls, name) for each value."""
    if args.by == None:
        return rows

    def groups_of(name):
        return [{"key": key} | describe(calls, name) for key, calls in largest_first(args, trace, name, size)]

    return [row | {"groups": groups_of(row["name"])} for row in rows]

def largest_first(args, trace, name, size):
    return sorted(trace.group(name, args.by, args.mask).items(), key = lambda group: -size(group[1], name))

def print_groups(args, trace, name, header, cells, size):
    """Prints a table with the cells(calls, name) of each value of --by."""
    groups = largest_first(args, trace, name, size)
    rows = [cells(calls, name) + [calls.title] for _, calls in groups[:args.top]]
    table(rows, header = header + [args.by], align = ">" * len(header) + "<")
    if len(groups) > args.top:
        print("… and %s more; --top N shows them" % format(len(groups) - args.top, ","))

def table_of_groups(args, trace, name):
    """Returns a function's figures for each value of --by, as one of the tables of Trace.export()."""
    is_timed = bool(trace.spans(name))
    groups = largest_first(args, trace, name, lambda calls, name: calls.total(name) if is_timed else calls.count(name))
    rows = []
    for _, calls in groups[:args.top]:
        times = timing_cells(calls, name, stats(calls.durations(name)))[1:] if is_timed else []
        rows.append([calls.title, format(calls.count(name), ",")] + [time or "–" for time in times])
    title = "%s by %s" % (name, args.by)
    if len(groups) > args.top:
        title += ": the %d largest of %s" % (args.top, format(len(groups), ","))
    return {"title": title, "header": [args.by, "calls"] + (FIGURES if is_timed else []), "rows": rows}

def findings_of(args, trace):
    """Returns what --by adds to the page."""
    if args.by == None or not exports(args):
        return {}
    return {"tables": [table_of_groups(args, trace, name) for name in trace.names if trace.count(name)]}

def report_on(args, report):
    """Traces the workload, and calls report(trace) at its end or after each --interval."""
    if args.top < 1:
        usage_error("--top must be 1 or more")
    if args.mask != None and args.by == None:
        usage_error("--mask needs --by")
    if args.mask != None and catch(re.search, args.mask, "").error:
        usage_error("--mask: " + catch(re.search, args.mask, "").error)
    findings = {}

    def report_whole(trace):
        report(trace)
        findings.update(findings_of(args, trace))

    if args.interval == None:
        return record(args, report_whole, findings)
    if args.interval < 0.001:
        usage_error("--interval must be 0.001 seconds or more")
    process = start(args)
    windows = intervals(args.interval, seconds = args.seconds, until = process, keep = needs_events(args))

    def report_each():
        for trace in windows:
            since = [format((time - windows.start) / 1e9, ".3f") for time in [trace.start, trace.end]]
            if not args.json:
                print("%s%s to %s s" % ("" if trace.start == windows.start else "\n", since[0], since[1]))
            report(trace)

    failure = catch(report_each).error
    if windows.trace != None:
        finish(args, process, windows.trace, findings_of(args, windows.trace))
    if failure:
        fail(failure)
