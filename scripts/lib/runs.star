"""Latency's figures for one run, and what to doubt in a comparison of runs."""

load("timing.star", "timing_row")

def summarise(trace):
    """Returns latency's JSON row for each probe that records returns, by name."""
    names = [probe.name for probe in trace.probes if probe.ret]
    return {name: timing_row(trace, name) | {"overhead_ns": trace.overhead(name, nested = True)} for name in names}

def recordings_in(path):
    """Returns the path of a recording, or of each in a folder."""
    files = list_files(path)
    if not files:
        fail("%s has no recordings in it; make some with `probesh latency --save`" % path)
    return files

def doubts_about(row):
    """Lists, with their codes, what the reader of one of judge()'s rows should know."""
    doubts = []
    if row["within_overhead"]:
        doubts.append(("overhead", "the runs differ, but the probes' overhead could explain that"))
    for side in ["a", "b"]:
        overhead, median = row[side]["overhead_ns"], row[side]["p50_ns"]
        if median == None:
            doubts.append(("untimed", "no run of %s timed a call of it" % side))
        elif overhead == None:
            doubts.append(("overhead", "the recordings of %s do not say how much of its time is the probes'" % side))
        elif overhead >= median / 10:
            figures = (side, format_duration(overhead), format_duration(median))
            doubts.append(("overhead", "in %s, the probes' overhead is about %s, and the median %s" % figures))
    return doubts

def unsettled(rows, worth):
    """Lists the rounds that each open result needs. A p99 is always noisy, so it is here only if it has moved."""
    needs = []
    for row in [row for row in rows if row["conclusion"] not in ["slower", "faster"]]:
        if row["rounds_needed"]:
            needs.append("%d for %s" % (row["rounds_needed"], row["name"]))
        tail = row["tail"]
        if (tail["rounds_needed"] or 0) > (row["rounds_needed"] or 0) and abs(tail["change"] or 0) > worth:
            needs.append("%d for the p99 of %s" % (tail["rounds_needed"], row["name"]))
    return needs
