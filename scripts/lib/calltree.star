"""Adds the spans of a function and of some call sites up into a tree.

Only self times are added, and a total is the sum of those below it. So time
counts once, however a function recurses.
"""

def call_tree(trace, root, hosts, first_level, depth):
    """Returns the tree as `tree --json` prints it.

    root is the function's Probe. hosts is a dict from each call site's Probe to
    the name of the function that holds it. first_level lists the sites whose
    every call belongs directly under the root, even where the root has no span.
    """
    sites = {probe.name: probe for probe in hosts}
    tops = set([probe.name for probe in [root] + first_level])

    def child_of(node, site, callee):
        if (site, callee) not in node["children"]:
            node["children"][site, callee] = _node(callee or sites[site].target.name, sites[site], node["level"] + 1)
        return node["children"][site, callee]

    def add(span, node):
        pending = [(span, node)]
        while pending:
            span, node = pending.pop()
            node["self_ns"] += span.self_time
            for inner in [inner for inner in span.children if inner.name not in tops]:
                node["hits"][sites[inner.name]] = node["hits"].get(sites[inner.name], 0) + 1
                below = node
                if node["level"] < depth and hosts[sites[inner.name]] == node["name"]:
                    below = child_of(node, inner.name, inner.callee)
                    below["calls"] += 1
                pending.append((inner, below))

    tree = _node(root.target.name, root, 0) | {"calls": trace.count(root)}
    for span in trace.spans(root):
        add(span, tree)
    for site in first_level:
        tree["hits"][site] = trace.count(site)
        for callee, calls in trace.group(site, "callee").items():
            child_of(tree, site.name, callee)["calls"] = calls.count()
        for span in trace.spans(site):
            add(span, child_of(tree, site.name, span.callee))
    return _summed(tree)

def _node(name, probe, level):
    """hits counts, by Probe, the calls that were recorded directly within its spans."""
    return {"name": name, "probe": probe, "level": level, "calls": 0, "self_ns": 0, "hits": {}, "children": {}}

def _summed(node):
    children = sorted([_summed(child) for child in node["children"].values()], key = lambda child: -child["total_ns"])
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
        "total_ns": total,
        "self_ns": node["self_ns"],
        "overhead_ns": probe.overhead,
        "probes_ns": min(total, own + in_sites + deeper),
        "children": children,
    }
