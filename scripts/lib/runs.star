"""Latency's figures for one run, and for a series of runs."""

load("tracing.star", "timing_records")

def summarise(trace):
    """Returns latency's JSON row for each probe that records returns, by name."""
    timings = {probe.name: stats(trace.durations(probe)) for probe in trace.probes if probe.ret}
    return {row["name"]: row | {"overhead_ns": overhead(trace, row["name"])} for row in timing_records(trace, timings)}

def overhead(trace, name):
    """Returns what probes add to a typical call: its own, and those that are hit within it."""
    each = {probe.name: probe.overhead for probe in trace.probes}
    spans = trace.spans(name)
    if each[name] == None or not spans:
        return each[name]
    some = spans[::max(1, len(spans) // 100)]
    costs = {probe.name: probe.cost or 0 for probe in trace.probes}
    within = [sum([costs.get(event.name, 0) for event in span.events() if event.kind != "return"]) for span in some]
    return int(each[name] + stats(within).p50)

def recordings_in(path):
    """Returns the path of a recording, or of each in a folder."""
    files = list_files(path)
    if not files:
        fail("%s has no recordings in it; make some with `probesh latency --save`" % path)
    return files

def combine(runs, name):
    """Returns a function's row for the runs that timed it, and the median of each of those."""
    rows = [summary[name] for summary in runs if name in summary and summary[name]["timed"]]

    def over_runs(key):
        return stats([row[key] for row in rows if row[key] != None])

    combined = {"runs": len(rows), "max_ns": over_runs("max_ns").max}
    combined |= {key: over_runs(key).total for key in ["calls", "timed", "total_ns"]}
    combined |= {key: over_runs(key).p50 for key in ["p50_ns", "p90_ns", "p99_ns", "overhead_ns"]}
    return combined, [row["p50_ns"] for row in rows]
