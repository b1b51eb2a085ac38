"""What the tools share that say where the time went."""

load("tracing.star", "budget_of")

HZ = flag("hz", "samples a second; 997 by default, or fewer for a small --budget", type = "int", metavar = "N")
NO_SOURCE = flag("no-source", "keep lines of source off the page of --export")

def arm_profiler(args, within = None):
    """With --all, recording begins at once, so the profiler must be armed before any probe."""
    return arm(profiler(hz = _hz(args), debug = args.debug), within = within, everywhere = args.all)

def _hz(args):
    """Samples get half of the budget. One takes up to 16 µs, so each percent of the budget pays for 300."""
    if getattr(args, "hz", None) != None:
        return args.hz
    affordable = int(300 * (budget_of(args) or 100)) | 1
    return affordable if affordable < 997 else None

def leading(rows, top):
    """Returns the first rows of causes, less those that are next to nothing."""
    return [row for row in rows[:top] if row.ns * 50 >= rows[0].ns]

def add_causes(found, rows, time = "extra", title = ""):
    """Adds a table of the rows of an Explanation, each with its chain of culprits."""
    columns = {time: ("ns", "ns"), "calls": "calls", "where": "where", "what": "what"}
    if not any([row.calls for row in rows]):
        columns.pop("calls")
    found.table(rows, columns, title = title, label = "what", children = "chain")

def add_pictures(args, found, explained = None):
    """Adds what only the page shows, of an Explanation or else of the whole profile."""
    if args.exports:
        found.causes(explained, top = args.top, source = not args.no_source)

def add_notes(found, explained):
    for note in explained.notes:
        found.note(note.code, note.text)
