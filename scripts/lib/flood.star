"""Adding up slow calls, and choosing those to show when they come too fast to read."""

BURST = 20  # calls that may be shown in a row. After those, one a second may
PATIENCE = 5e9  # ns between two sums of those that were not shown

def _new_sum():
    return {"calls": 0, "longest": 0, "causes": {}}

def _add(sum, calls, longest, rows):
    sum.update(calls = sum["calls"] + calls, longest = max(sum["longest"], longest))
    for row in rows:
        key = (row.where, re.split(r" \((samples|no sample)", row.what)[0])
        if key in sum["causes"] or len(sum["causes"]) < 200:
            sum["causes"][key] = sum["causes"].get(key, 0) + row.ns

def _ranked(sum):
    rows = [struct(ns = ns, where = where, what = what) for (where, what), ns in sum["causes"].items()]
    return sorted(rows, key = lambda row: -row.ns)

def slow_calls(tell, is_live):
    """Returns take(window, explained), which lists the calls to show, and finish(), for the end.

    tell(code, text) is told of the rest. .sum has the "calls" and the "longest" of all, and
    causes() the rows of their causes.
    """
    whole, hanging = _new_sum(), set()
    state = {"credit": BURST, "flood": None, "since": 0}

    def finish():
        flood, state["flood"] = state["flood"], None
        if flood:
            mostly = ["; mostly %s: %s" % (row.where, row.what) for row in _ranked(flood)[:1]]
            tell("flood", "%s more slow calls, the longest of %s%s" %
                          (format(flood["calls"], ","), format_duration(flood["longest"]), "".join(mostly)))

    def choose(window, slow):
        """In a flood, that is the slowest now and then. A call that hangs is among the slowest."""
        if not is_live:
            return list(slow[:1000])
        credit = min(BURST, state["credit"] + window.duration / 1e9)
        if len(slow) <= credit:
            state["credit"] = credit - len(slow)
            return list(slow)
        can_show = credit >= BURST / 2
        state["credit"] = credit - (BURST / 2 if can_show else 0)
        return list(slow[:1]) if can_show or slow[0].unfinished else []

    def add_to_whole(slow, rows):
        """A call that hangs comes twice. It is counted the first time, and its causes the second."""
        calls = len(slow)
        if slow[0].duration_ns >= 1e9 and calls <= 1000:
            rows = [row for call in slow if not call.unfinished for row in call.rows]
            for call in slow:
                key = (call.tid, call.span.time if type(call.span) == "Event" else call.span.start)
                if key in hanging:
                    hanging.remove(key)
                    calls -= 1
                elif call.unfinished:
                    hanging.add(key)
        _add(whole, calls, slow[0].duration_ns, rows)

    def take(window, explained):
        slow, rows = explained.slow, explained.rows
        shown = choose(window, slow)
        if slow:
            add_to_whole(slow, rows)
        if len(slow) > len(shown):
            if not state["flood"]:
                state.update(flood = _new_sum(), since = window.start)
            _add(state["flood"], len(slow) - len(shown), slow[len(shown)].duration_ns, rows)
        if window.end - state["since"] >= PATIENCE:
            finish()
        return sorted(shown, key = lambda call: call.start_ns)

    return struct(take = take, finish = finish, sum = whole, causes = lambda: _ranked(whole))
