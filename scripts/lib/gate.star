"""How two series of runs compare, and whether the second may pass. A run is a dict from name to latency's row."""

# The key of each figure that is tested, by its key in a row.
FIGURES = {"typical": "p50_ns", "tail": "p99_ns"}

def judge(name, runs_of_a, runs_of_b, worth = 0.1):
    """Returns compare's JSON row for a function. worth is the least change that matters."""
    a, b = combine(runs_of_a, name), combine(runs_of_b, name)

    # Where the probes' overheads differ, that much is theirs. And each is known only roughly.
    less, more = sorted([a["overhead_ns"] or 0, b["overhead_ns"] or 0])

    def test(key):
        sides = [[each for each in figures(runs, name, key) if each != None] for runs in [runs_of_a, runs_of_b]]
        outcome = compare_runs(sides[0], sides[1], margin = more - less + more / 2, change = worth)
        is_open = outcome.conclusion in ["no_difference", "too_few_runs"] and not outcome.within_margin
        runs = min(a["runs"], b["runs"])
        return {
            "change": b[key] / a[key] - 1 if a[key] and b["runs"] else None,
            "p": outcome.p,
            "conclusion": outcome.conclusion,
            "within_overhead": outcome.within_margin,
            "rounds_needed": outcome.rounds if is_open and 1 < runs and runs < outcome.rounds else None,
        }

    tests = {figure: test(key) for figure, key in FIGURES.items()}
    row = {"name": name, "a": a, "b": b} | tests["typical"] | tests
    return row | {"conclusion": "slower"} if tests["tail"]["conclusion"] == "slower" else row

def figures(runs, name, key):
    """Returns a figure of each run, or None for one that timed no call of the function."""
    return [run[name][key] if name in run and run[name]["timed"] else None for run in runs]

def combine(runs, name):
    """Returns a function's row for the runs that timed it."""

    def over_runs(key):
        return stats([each for each in figures(runs, name, key) if each != None])

    combined = {"runs": over_runs("timed").n, "max_ns": over_runs("max_ns").max}
    combined |= {key: over_runs(key).total for key in ["calls", "timed", "total_ns"]}
    return combined | {key: over_runs(key).p50 for key in ["p50_ns", "p90_ns", "p99_ns", "overhead_ns"]}

def excesses(rows, runs_of_a, runs_of_b, limit):
    """Returns the (row, figure) in which b exceeds a by more than a share: the sure ones, and those that chance explains.

    Some of many functions differ by chance, so the more there are, the more it takes.
    """
    tested = [(row, figure) for row in rows for figure in FIGURES]

    def exceeds(test):
        return (test["conclusion"] == "slower" or test["within_overhead"]) and (test["change"] or 0) > limit

    suspects = [i for i, (row, figure) in enumerate(tested) if exceeds(row[figure])]
    if len(rows) < 2 or not suspects:
        return [tested[i] for i in suspects], []
    stands_out = slower_among([
        [figures(runs, row["name"], FIGURES[figure]) for runs in [runs_of_a, runs_of_b]]
        for row, figure in tested
    ])
    return [tested[i] for i in suspects if stands_out[i]], [tested[i] for i in suspects if not stands_out[i]]

def gate(rows, runs_of_a, runs_of_b, percent, flaws = []):
    """Returns the exit `status` of --fail-over, its `reason`, and the functions that are slower only `by_chance`.

    flaws lists what went wrong in the runs.
    """
    sure, by_chance = excesses(rows, runs_of_a, runs_of_b, percent / 100)
    slower = [_spell(row, figure) for row, figure in sure if not row[figure]["within_overhead"]]
    unjudged = ["the probes could explain " + _spell(row, figure) for row, figure in sure]
    unjudged += ["too few runs timed " + row["name"] for row in rows if row["conclusion"] == "too_few_runs"]
    if slower:
        status, reason = 3, "Slower by more than %s%%: %s." % (format(percent, "g"), some(slower))
    elif flaws or unjudged:
        status, reason = 1, "Cannot be judged: %s." % some(flaws + unjudged)
    else:
        status, reason = 0, "No function is shown to be slower by more than %s%%." % format(percent, "g")
    return {"status": status, "reason": reason, "by_chance": list(set([row["name"] for row, _ in by_chance]))}

def _spell(row, figure):
    return "the %s of %s (%s)" % (FIGURES[figure][:3], row["name"], format(row[figure]["change"], "+.1%"))

def some(texts):
    """Joins the first few."""
    return ", ".join(texts[:5]) + (" and %d more" % (len(texts) - 5) if len(texts) > 5 else "")
