"""A timed probe's figures: one row for the JSON, and the columns that show it."""

FIGURES = ["p50", "p90", "p99", "max", "total"]

def timing_row(trace, name, is_timed = True):
    """Returns a probe's row. In the total, recursion counts once."""
    timing = stats(trace.durations(name) if is_timed else [])
    row = {"name": name, "calls": trace.count(name), "timed": timing.n, "verdict": trace.verdict(name)}
    row |= {figure + "_ns": getattr(timing, figure) for figure in FIGURES}
    overhead = within(trace.overhead(name), timing.p50)
    return row | {"total_ns": min(timing.total, trace.total(name)), "overhead_ns": overhead}

TIMING_COLUMNS = {"calls": "calls"} | {figure: figure + "_ns" for figure in FIGURES}
TIMING_COLUMNS["total"] = (lambda row: row["total_ns"] if row["timed"] else None, "ns")

def within(overhead, median):
    """Returns an overhead, which is an estimate, cut down to the time that holds it."""
    return int(min(overhead, median)) if overhead and median != None else overhead
