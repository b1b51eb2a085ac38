"""Adds the spans of a function and of some call sites up into a tree.

Only self times are added, and a total is the sum of those below it. So time
counts once, however a function recurses.
"""

def call_tree(trace, root, hosts, first_level, depth, over = None):
    """Returns the tree as `tree --json` prints it.

    root is the function's Probe. hosts is a dict from each call site's Probe to
    the name of the function that holds it. first_level lists the sites whose
    every call belongs directly under the root, even where the root has no span.
    With over, only the root's calls that take that long count.
    """
    sites = {probe.name: probe for probe in hosts}
    tops = set([probe.name for probe in [root] + first_level])

    def child_of(node, site, callee):
        if (site, callee) not in node["children"]:
            node["children"][site, callee] = _node(callee or sites[site].target.name, sites[site], node["level"] + 1)
        return node["children"][site, callee]

    def count(span, node):
        node["calls"] += 1
        node["durations"].append(span.duration)
        if span.callee == root.target.name and [inner for inner in span.children if inner.name == root.name]:
            node["recursion"] = True

    def add(span, node):
        count(span, node)
        pending = [(span, node)]
        while pending:
            span, node = pending.pop()
            node["self_ns"] += span.self_time
            for inner in [inner for inner in span.children if inner.name not in tops]:
                node["hits"][sites[inner.name]] = node["hits"].get(sites[inner.name], 0) + 1
                below = node
                if node["level"] < depth and hosts[sites[inner.name]] == node["name"]:
                    below = child_of(node, inner.name, inner.callee)
                    count(inner, below)
                pending.append((inner, below))

    tree = _node(root.target.name, root, 0)
    spans = {name: trace.spans(name) for name in tops} if over == None else _in_slow_calls(trace, root, over)
    for span in spans.get(root.name, []):
        add(span, tree)
    for site in first_level:
        tree["hits"][site] = len(spans.get(site.name, []))
        for span in spans.get(site.name, []):
            add(span, child_of(tree, site.name, span.callee))

    # A call that never returned has no time, but it was made.
    if over == None:
        tree["calls"] = trace.count(root)
        for site in first_level:
            for callee, calls in trace.group(site, "callee").items():
                child_of(tree, site.name, callee)["calls"] = calls.count()
    return _summed(tree)

def _in_slow_calls(trace, root, over):
    """Returns, by the probe's name, the root's spans that take at least that long and all that lie in them."""
    found = {}
    pending = [span for span in trace.spans(root, outermost = True) if span.duration >= over]
    while pending:
        span = pending.pop()
        found.setdefault(span.name, []).append(span)
        pending.extend(span.children)
    return found

def _node(name, probe, level):
    """hits counts, by Probe, the calls that were recorded directly within its spans."""
    node = {"name": name, "probe": probe, "level": level, "recursion": False}
    return node | {"calls": 0, "durations": [], "self_ns": 0, "hits": {}, "children": {}}

def _summed(node):
    children = [_summed(child) for child in node["children"].values()]
    children = sorted(children, key = lambda child: (-child["total_ns"], child["offset"]))
    total = node["self_ns"] + sum([child["total_ns"] for child in children])
    probe = node["probe"]

    # A site's cost already holds its own overhead, which its node's probes_ns has too.
    own = node["calls"] * (probe.overhead or 0)
    in_sites = sum([hits * (site.cost or 0) for site, hits in node["hits"].items()])
    deeper = sum([max(0, child["probes_ns"] - child["calls"] * (child["overhead_ns"] or 0)) for child in children])
    return {
        "name": node["name"],
        "source": probe.target.source,
        "offset": probe.target.offset,
        "calls": node["calls"],
        "timed": len(node["durations"]),
        "p50_ns": stats(node["durations"]).p50,
        "recursion": node["recursion"],
        "total_ns": total,
        "self_ns": node["self_ns"],
        "overhead_ns": probe.overhead,
        "probes_ns": min(total, own + in_sites + deeper),
        "children": children,
    }

def unreturned(trace, spans, sites):
    """Returns (site, count) for the calls within some spans that never came back, as after an exception; most first."""
    counts = {}
    for site in [site for site in sites if trace.count(site) > len(trace.spans(site))]:
        counts[site] = sum([-1 if event.kind == "return" else 1 for span in spans for event in span.events(site)])
    return sorted([(site, n) for site, n in counts.items() if n > 0], key = lambda count: -count[1])

def print_tree(tree, min_share):
    """Prints call_tree()'s result. Where several callees have less than min_share of the whole, they get one row."""
    whole = max(tree["total_ns"], 1)

    def rows(node, lead, branch):
        times = [format_duration(node[key]) for key in ["total_ns", "self_ns", "probes_ns"]]
        name = lead + branch + node["name"] + (" (recursion)" if node["recursion"] else "")
        found = [[format(node["total_ns"] / whole, ".1%")] + times + [node["calls"], name, _place(node)]]
        lead += {"": "", "├ ": "│ ", "└ ": "  "}[branch]
        children = _folded(node["children"], min_share * whole)
        for i, child in enumerate(children):
            found += rows(child, lead, "├ " if i + 1 < len(children) else "└ ")
        return found

    header = ["share", "total", "self", "probes", "calls", "function", "source"]
    table(rows(tree, "", ""), header = header, align = ">>>>><<")

def _folded(nodes, least_ns):
    small = [node for node in nodes if node["total_ns"] < least_ns]
    if len(small) < 2:
        return nodes
    rest = {key: sum([node[key] for node in small]) for key in ["calls", "total_ns", "self_ns", "probes_ns"]}
    rest |= {"name": "(%d others)" % len(small), "source": None, "offset": None, "recursion": False, "children": []}
    return nodes[:-len(small)] + [rest]

def _place(node):
    if node["source"]:
        return node["source"].rsplit("/", 1)[-1]
    return node["offset"] and hex(node["offset"])
