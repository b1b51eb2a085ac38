"""Show which of a function's calls takes its time.

The probes are on its call instructions, so calls from elsewhere neither count
nor pay. Deeper levels probe the callees that are in the same file. A call of
the function itself is folded into the top line, so no time counts twice.
"""

load("lib/overhead.star", "note_overhead")
load("lib/tracing.star", "TRACING", "find", "prepare", "print_silent", "record", "returns")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("function", "the function to look into"),
    flag("depth", "how many levels of calls to show", default = 2, metavar = "N"),
    TRACING,
    examples = ["probesh tree ./server Server::handle --pid 1234 --seconds 10", "probesh tree libc opendir --depth 1 -- ls /"],
)
if args.depth < 1:
    usage_error("--depth is at least 1")
prepare(args)

def find_sites(top):
    """Returns a dict from each call site, down to --depth, to the name of the function that it is in."""
    hosts, level, seen = {}, [top], set(top.sites)
    for _ in range(args.depth):
        sites = {site: f.name for f in level for site in (call_sites(f) if f == top else catch(call_sites, f).value or [])}
        hosts |= sites
        level = list(set([site.callee for site in sites if site.callee and site.callee.offset not in seen]))
        seen.update([f.offset for f in level])
    return hosts

top = find(args, args.function)
host_of, own_sites = find_sites(top), set(call_sites(top))
root = arm(top, ret = returns(args), everywhere = args.all)
armed = arm(list(host_of), ret = returns(args), everywhere = args.all, partial = True) if host_of else []
sites = {probe.name: probe for probe in armed}
first_level = set([name for name, probe in sites.items() if probe.target in own_sites])

def new_node(name, probe, level):
    return {"name": name, "probe": probe, "level": level, "calls": 0, "self_ns": 0, "hits": {}, "children": {}}

def child_of(node, site, callee):
    if (site, callee) not in node["children"]:
        node["children"][site, callee] = new_node(callee or sites[site].target.name, sites[site], node["level"] + 1)
    return node["children"][site, callee]

def add_span(span, node):
    """Adds the time of a span, and of those within it, to a node and those below it."""
    pending = [(span, node)]
    while pending:
        span, node = pending.pop()
        node["self_ns"] += span.self_time
        for inner in span.children:
            if inner.name == root.name or inner.name in first_level:
                continue  # it is added from the top
            below = node
            if node["level"] < args.depth and host_of[sites[inner.name].target] == node["name"]:
                below = child_of(node, inner.name, inner.callee)
                below["calls"] += 1
            node["hits"][inner.name] = node["hits"].get(inner.name, 0) + 1
            pending.append((inner, below))

def grow(trace):
    tree = new_node(top.name, root, 0)
    tree["calls"] = trace.count(root)
    for span in trace.spans(root):
        add_span(span, tree)
    for site in first_level:
        tree["hits"][site] = trace.count(site)
        for callee, calls in trace.group(site, "callee").items():
            child_of(tree, site, callee)["calls"] = calls.count()
        for span in trace.spans(site):
            add_span(span, child_of(tree, site, span.callee))
    return tree

def summed(node):
    """Returns a node as JSON has it. probes_ns is about how much of its total is the probes' own."""
    children = sorted([summed(child) for child in node["children"].values()], key = lambda child: -child["total_ns"])
    probe, inside = node["probe"], sum([child["probes_ns"] - child["calls"] * (child["overhead_ns"] or 0) for child in children])
    inside += sum([hits * (sites[name].cost or 0) for name, hits in node["hits"].items()])
    total = node["self_ns"] + sum([child["total_ns"] for child in children])
    return {
        "name": node["name"],
        "source": probe.target.source,
        "calls": node["calls"],
        "total_ns": total,
        "self_ns": node["self_ns"],
        "overhead_ns": probe.overhead,
        "probes_ns": min(total, node["calls"] * (probe.overhead or 0) + inside),
        "children": children,
    }

def rows(node, whole, lead = "", branch = ""):
    times = [format_duration(node[key]) for key in ["total_ns", "self_ns", "probes_ns"]]
    source = node["source"] and node["source"].rsplit("/", 1)[-1]
    found = [[format(node["total_ns"] / max(whole, 1), ".1%")] + times + [node["calls"], lead + branch + node["name"], source]]
    for child in node["children"]:
        found += rows(child, whole, lead + {"": "", "├ ": "│ ", "└ ": "  "}[branch], "└ " if child == node["children"][-1] else "├ ")
    return found

def report(trace):
    tree = summed(grow(trace))
    if args.json:
        print(json.encode(tree))
    elif tree["calls"] or tree["children"]:
        table(rows(tree, tree["total_ns"]), header = ["share", "total", "self", "probes", "calls", "function", "source"], align = ">>>>><<")
    if not tree["calls"] and not args.json:
        print_silent(trace, [root.name])
    each = [(top.name, tree["probes_ns"] // max(tree["calls"], 1), root)] + [(p.target.name, p.overhead, p) for p in sites.values()]
    note_overhead(args, [(name, overhead, stats(trace.durations(probe)).p50) for name, overhead, probe in each])

record(args, report)
