"""How much of a time is the probes' own."""

def note_overhead(args, rows):
    """Says which of some (name, overhead, median) have a tenth or more of their median from the probes."""
    marked = [row for row in rows if row[1] and row[2] and row[1] >= row[2] / 10]
    if not marked:
        return
    parts = [
        "%s of %s (%s of %s)" % (
            "most" if overhead >= 0.9 * median else "%d%%" % (100 * overhead // median),
            name,
            format_duration(overhead),
            format_duration(median),
        )
        for name, overhead, median in marked[:3]
    ] + (["and a tenth or more of %d others" % (len(marked) - 3)] if len(marked) > 3 else [])
    note(args, "the probes' own overhead is a large part of the median: " + ", ".join(parts))

def note(args, text):
    """Prints a remark on the figures below them, or as a warning beside JSON."""
    if args.json:
        warn(text)
    else:
        print("\nnote: " + escape(text))
