"""Show which of a function's calls takes its time.

The probes are on its call instructions, so calls from elsewhere neither count
nor pay. Deeper levels probe the callees that are in the same file. A call of
the function itself is folded into the top line, so no time counts twice.
"""

load("lib/calltree.star", "call_tree")
load("lib/overhead.star", "note_overhead")
load("lib/tracing.star", "TRACING", "find", "prepare", "print_silent", "record", "returns")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("function", "the function to look into, or a pair START..END"),
    flag("depth", "how many levels of calls to show", default = 2, metavar = "N"),
    TRACING,
    examples = [
        "probesh tree ./server Server::handle --pid 1234 --seconds 10",
        "probesh tree libc opendir --depth 1 -- ls /",
    ],
)
if args.depth < 1:
    usage_error("--depth is at least 1")
prepare(args)

def find_sites(top):
    """Returns a dict from each call site, down to --depth, to the name of the function that holds it."""
    level = {site: top.name for site in call_sites(top)}
    hosts, seen = dict(level), set([] if top.end else top.sites)
    for _ in range(1, args.depth):
        callees = {site.callee.offset: site.callee for site in level if site.callee and site.callee.offset not in seen}
        seen.update(callees)
        level = {site: f.name for f in callees.values() for site in catch(call_sites, f).value or []}
        hosts = level | hosts
    return hosts

top = find(args, args.function)
root = arm(top, ret = returns(args), everywhere = args.all)
hosts = find_sites(top)
sites = arm(list(hosts), ret = returns(args), everywhere = args.all, partial = True) if hosts else []

# A pair's function also makes calls outside the pair.
own = set([] if top.end else call_sites(top))
findings = {}  # for --export

def rows(node, whole, lead = "", branch = ""):
    times = [format_duration(node[key]) for key in ["total_ns", "self_ns", "probes_ns"]]
    share = node["total_ns"] / max(whole, 1)
    source = node["source"].rsplit("/", 1)[-1] if node["source"] else hex(node["offset"])
    found = [[format(share, ".1%")] + times + [node["calls"], lead + branch + node["name"], source]]
    lead += {"": "", "├ ": "│ ", "└ ": "  "}[branch]
    for i, child in enumerate(node["children"]):
        found += rows(child, whole, lead, "├ " if i + 1 < len(node["children"]) else "└ ")
    return found

def report(trace):
    first_level = [site for site in sites if site.target in own]
    tree = call_tree(trace, root, {site: hosts[site.target] for site in sites}, first_level, args.depth)
    findings["tree"] = tree
    if args.json:
        print(json.encode(tree))
    elif tree["calls"] or tree["children"]:
        header = ["share", "total", "self", "probes", "calls", "function", "source"]
        table(rows(tree, tree["total_ns"]), header = header, align = ">>>>><<")
    else:
        print_silent(trace, [root.name])
    added = {root: tree["probes_ns"] // max(tree["calls"], 1)} | {site: site.overhead for site in first_level}
    note_overhead(args, [(probe.target.name, ns, stats(trace.durations(probe)).p50) for probe, ns in added.items()])

record(args, report, findings)
