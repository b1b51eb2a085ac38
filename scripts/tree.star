"""Show which of a function's calls takes its time.

The probes are on its call instructions, so calls from elsewhere neither count
nor pay. Deeper levels probe the callees that are in the same file. A call of
the function itself is folded into the top line, so no time counts twice.
"""

load("lib/calltree.star", "call_tree", "print_tree", "unreturned")
load("lib/overhead.star", "note", "note_overhead")
load("lib/tracing.star", "TRACING", "find", "prepare", "print_silent", "record", "returns")

args = parse_args(
    positional("file", "a library or program", type = "path"),
    positional("function", "the function to look into, or a pair START..END"),
    flag("depth", "how many levels of calls to show", default = 2, metavar = "N"),
    flag("over", "only the function's calls that take this long, such as 5ms", type = "duration", metavar = "TIME"),
    flag("min-share", "add up the calls that take less than this; JSON has them all",
         type = "float", default = 1, metavar = "PERCENT"),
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

def report(trace):
    first_level = [site for site in sites if site.target in own]
    tree = call_tree(trace, root, {site: hosts[site.target] for site in sites}, first_level, args.depth, args.over)
    findings["tree"] = tree
    slow = [span for span in trace.spans(root, outermost = True) if span.duration >= (args.over or 0)]
    if args.over != None:
        scope = "the call tree has only the %d of %d calls that took %s or more; the other sections have all"
        findings["warnings"] = [scope % (len(slow), trace.count(root), format_duration(args.over))]
    if args.over != None and not args.json:
        print("%d of %d calls took %s or more" % (len(slow), trace.count(root), format_duration(args.over)))
    if args.json:
        print(json.encode(tree))
    elif tree["calls"] or tree["children"]:
        print_tree(tree, args.min_share / 100)
    elif not trace.count(root):
        print_silent(trace, [root.name])

    added = [(tree["name"], tree["probes_ns"] // max(tree["calls"], 1), tree["p50_ns"])]
    note_overhead(args, added + [(node["name"], node["overhead_ns"], node["p50_ns"]) for node in tree["children"]])
    has_deeper_sites = len(set(hosts.values())) > 1
    if has_deeper_sites and tree["probes_ns"] > tree["total_ns"] / 2:
        note(args, "the probes take over half of the time, which bends the shares; --depth 1 needs fewer")
    note_unreturned(unreturned(trace, slow, sites))

def note_unreturned(counts):
    listed = ["%d of %s" % (n, site.target.name) for site, n in counts[:3]] + (["…"] if counts[3:] else [])
    if listed:
        note(args, "a call with no recorded return counts as its caller's own time: " + ", ".join(listed))

record(args, report, findings)
