"""Latency's figures for one run and for a series of runs, and how two series compare."""

load("timing.star", "timing_row")

def summarise(trace):
    """Returns latency's JSON row for each probe that records returns, by name."""
    names = [probe.name for probe in trace.probes if probe.ret]
    return {name: timing_row(trace, name) | {"overhead_ns": overhead(trace, name)} for name in names}

def overhead(trace, name):
    """Returns what probes add to a typical call: its own, and those that are hit within it."""
    own, spans = trace.overhead(name), trace.spans(name)
    if own == None or not spans:
        return own
    some = spans[::max(1, len(spans) // 100)]
    costs = {probe.name: probe.cost or 0 for probe in trace.probes}
    within = [sum([costs.get(event.name, 0) for event in span.events() if event.kind != "return"]) for span in some]
    return int(own + stats(within).p50)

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

def judge(name, runs_of_a, runs_of_b):
    """Returns compare's JSON row for a function, from the summaries of each side's runs."""
    a, medians_a = combine(runs_of_a, name)
    b, medians_b = combine(runs_of_b, name)

    # Where the probes' overheads differ, that much is theirs. And each is known only roughly.
    less, more = sorted([a["overhead_ns"] or 0, b["overhead_ns"] or 0])
    outcome = compare_runs(medians_a, medians_b, margin = more - less + more / 2)
    return {
        "name": name,
        "a": a,
        "b": b,
        "change": b["p50_ns"] / a["p50_ns"] - 1 if a["p50_ns"] and b["runs"] else None,
        "p": outcome.p,
        "conclusion": outcome.conclusion,
        "within_overhead": outcome.within_margin,
    }

def doubts_about(row):
    """Lists what the reader of one of judge()'s rows should know."""
    doubts = ["the runs differ, but the probes' overhead could explain that"] if row["within_overhead"] else []
    for side in ["a", "b"]:
        overhead, median = row[side]["overhead_ns"], row[side]["p50_ns"]
        if median == None:
            doubts.append("no run of %s timed a call of it" % side)
        elif overhead == None:
            doubts.append("the recordings of %s do not say how much of its time is the probes' overhead" % side)
        elif overhead >= median / 10:
            figures = (side, format_duration(overhead), format_duration(median))
            doubts.append("in %s, the probes' overhead is about %s, and the median %s" % figures)
    return doubts
