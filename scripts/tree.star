"""Show which of a function's calls takes its time.

The probes are on its call instructions, so calls from elsewhere neither count
nor pay. Deeper levels probe the callees that are in the same file. A call of
the function itself is folded into the top line, so no time counts twice.
Calls that prove too hot to probe within --budget are sampled instead.
"""

load("lib/causes.star", "arm_profiler")
load("lib/finding.star", "find", "one_timed")
load("lib/stacks.star", "plural")
load("lib/tracing.star", "TRACING", "add_silent", "budget_of", "is_live", "required", "returns", "run_tool")

args = parse_args(
    positional("file", "a library or program; or a recording", type = "path"),
    positional("function", "the function to look into, or a pair START..END", required = False),
    flag("depth", "how many levels of calls to show", default = 2, metavar = "N"),
    flag("over", "only the function's calls that take this long, such as 5ms", type = "duration", metavar = "TIME"),
    flag("min-share", "add up the calls that take less than this; JSON has them all",
         type = "float", default = 1, metavar = "PERCENT"),
    TRACING,
    usage = ["[FLAGS] FILE FUNCTION [-- COMMAND...]", "[FLAGS] RECORDING"],
    examples = [
        "probesh tree ./server Server::handle --pid 1234 --seconds 10",
        "probesh tree libc opendir --depth 1 -- ls /",
    ],
)
if args.depth < 1:
    usage_error("--depth is at least 1")

def find_sites(top):
    """Returns the call sites down to --depth."""
    level = call_sites(top)
    sites, seen = set(level), set([] if top.end else top.sites)
    for _ in range(1, args.depth):
        callees = {site.callee.offset: site.callee for site in level if site.callee and site.callee.offset not in seen}
        seen.update(callees)
        level = [site for callee in callees.values() for site in catch(call_sites, callee).value or []]
        sites.update(level)
    return list(sites)

def arm_probes():
    top = find(args, required(args.function, "FUNCTION"))
    sites = find_sites(top)
    may_sample = sites and budget_of(args)

    # Without the profiler there is still a tree, and a note if a dropped call's time is missing from it.
    if may_sample and args.all:
        catch(arm_profiler, args, within = True)
    probe = arm(top, ret = returns(args), everywhere = args.all)
    if may_sample and not args.all:
        catch(arm_profiler, args, within = probe)
    if sites:
        arm(sites, ret = returns(args), everywhere = args.all, partial = True, within = probe)

def add_table(found, top):
    whole = max(top["total_ns"], 1)

    def rows_under(node):
        """Where several callees are too small to matter, they share a row."""
        small = [child for child in node.get("children", []) if child["total_ns"] < whole * args.min_share / 100]
        if len(small) < 2:
            return node.get("children")
        rest = {key: sum([child[key] or 0 for child in small]) for key in ["calls", "total_ns", "self_ns", "probes_ns"]}
        rest["estimated"] = any([child.get("estimated") for child in small])
        return node["children"][:-len(small)] + [rest | {"name": "(%d others)" % len(small)}]

    def place(node):
        return node["source"].rsplit("/", 1)[-1] if node.get("source") else node.get("offset") and hex(node["offset"])

    def calls(node):
        if not node.get("estimated"):
            return node["calls"]
        return "~%d" % node["calls"] if node["calls"] else "?"

    columns = {"share": (lambda node: node["total_ns"] / whole, "share")}
    columns |= {"total": "total_ns", "self": "self_ns", "probes": "probes_ns", "calls": calls}
    columns |= {"function": lambda node: abridge(node["name"]) + (" (recursion)" if node.get("recursion") else "")}
    found.table([top], columns | {"source": place}, label = "function", children = rows_under)

def add_notes(found, top, unreturned):
    timings = [(top["name"], top["probes_ns"] // max(top["timed"], 1), top["p50_ns"])]
    timings += [(abridge(node["name"]), node["overhead_ns"], node["p50_ns"]) for node in top["children"]]
    found.note_overhead(timings)
    if any([node["children"] for node in top["children"]]) and top["probes_ns"] > top["total_ns"] / 2:
        found.note("overhead", "the probes take over half of the time, which bends the shares; --depth 1 needs fewer")
    counts = ["%d of %s" % (n, abridge(name)) for name, n in sorted(unreturned.items(), key = lambda each: -each[1])]
    if counts:
        listed = ", ".join(counts[:3] + ["…"] if counts[3:] else counts)
        found.note("untimed", "a call with no recorded return counts as its caller's own time: " + listed)

def note_dropped(found, tree):
    text = "to keep within the budget, the probes of %s were dropped, so " % plural(tree.dropped, "call site")
    if tree.unsampled:
        text += "their time counts as their callers' own: the profiler could not be used (see `probesh doctor`)"
    else:
        text += "their time is from samples, and their calls (~) are estimates"
    if tree.bent:
        text += ". The times leave out what they had slowed down, in %s" % plural(tree.bent, "call")
    found.note("budget", text + "; --budget none probes them all")

def report(trace):
    name = one_timed(trace, None if is_live(args) else args.function)
    tree, calls = trace.call_tree(name, depth = args.depth, over = args.over), trace.count(name)
    if is_live(args) and not tree.top["source"]:  # a function that makes no calls
        tree.top["source"] = probes()[0].target.source
    headline = "%d of %d calls took %s or more" % (tree.slow, calls, format_duration(args.over))
    found = answer(trace, None if args.over == None else headline, **tree.top)
    if tree.top["calls"] or tree.top["children"]:
        add_table(found, tree.top)
    elif not calls:
        add_silent(found, trace, [name])
    add_notes(found, tree.top, tree.unreturned)
    if tree.dropped:
        note_dropped(found, tree)
    return found

run_tool(args, arm_probes, report)
